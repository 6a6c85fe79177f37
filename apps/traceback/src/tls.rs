//! What every HTTPS connection of the program starts from.

use ureq::tls::{Certificate, ClientCert, RootCerts, TlsConfig};

/// Trusts these `roots`, or else the system's, and shows the server `client` if there is one.
pub fn config(roots: Option<Vec<Certificate<'static>>>, client: Option<ClientCert>) -> TlsConfig {
    let roots = roots.unwrap_or_else(system_roots);
    #[allow(deprecated, reason = "it lacks only post-quantum key exchange")]
    let config = TlsConfig::builder()
        .unversioned_rustls_crypto_provider(rustls::crypto::ring::default_provider().into());
    config.root_certs(RootCerts::new_with_certs(&roots)).client_cert(client).build()
}

fn system_roots() -> Vec<Certificate<'static>> {
    let found = rustls_native_certs::load_native_certs();
    found.certs.iter().map(|der| Certificate::from_der(der).to_owned()).collect()
}
