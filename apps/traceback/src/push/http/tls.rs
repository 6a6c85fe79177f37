//! Whom to trust on an HTTPS connection to an output, and the certificate to show it.

use std::path::Path;

use anyhow::Result;
use ureq::tls::{Certificate, ClientCert, PemItem, PrivateKey, TlsConfig, parse_pem};

use super::environment::Options;
use crate::text_file::read_text;

/// Trusts the certificates that the environment names, or else the system's.
pub fn config(options: Options) -> Result<TlsConfig> {
    Ok(crate::tls::config(certificates(options, "CERTIFICATE")?, client_certificate(options)?))
}

fn client_certificate(options: Options) -> Result<Option<ClientCert>> {
    match (certificates(options, "CLIENT_CERTIFICATE")?, options.get("CLIENT_KEY")) {
        (Some(chain), Some(key_path)) => {
            let pem = read_text(Path::new(&key_path))?;
            let key =
                PrivateKey::from_pem(pem.as_bytes()).map_err(|error| options.bad("CLIENT_KEY", error))?;
            Ok(Some(ClientCert::new_with_certs(&chain, key)))
        }
        (None, None) => Ok(None),
        _ => Err(options.bad("CLIENT_KEY", "it and the client certificate go together")),
    }
}

/// The certificates in the PEM file that an option names. `None` if the option is not set.
fn certificates(options: Options, option_name: &str) -> Result<Option<Vec<Certificate<'static>>>> {
    let Some(path) = options.get(option_name) else { return Ok(None) };
    let pem = read_text(Path::new(&path))?;
    let mut found = Vec::new();
    for item in parse_pem(pem.as_bytes()) {
        if let Ok(PemItem::Certificate(certificate)) = item {
            found.push(certificate);
        }
    }
    if found.is_empty() {
        return Err(options.bad(option_name, format!("{path} has no PEM certificate")));
    }
    Ok(Some(found))
}
