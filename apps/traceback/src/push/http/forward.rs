//! Hands plain HTTP requests to a proxy, as `POST http://collector:4318/v1/logs`.
//!
//! The HTTP client on its own asks a proxy for a tunnel, even for a plain URL, and proxies commonly grant tunnels
//! only to port 443. So this file puts the proxy's address in place of the collector's, and completes the request
//! line on its way out.

use base64::prelude::{BASE64_STANDARD, Engine};
use ureq::config::{Config, ConfigBuilder};
use ureq::http::Uri;
use ureq::typestate::AgentScope;
use ureq::unversioned::resolver::{DefaultResolver, ResolvedSocketAddrs, Resolver};
use ureq::unversioned::transport::{
    Buffers, ConnectionDetails, Connector, NextTimeout, TcpConnector, Transport,
};
use ureq::{Agent, Error, Proxy};

/// A client that sends every request to `proxy`.
pub fn agent(config: ConfigBuilder<AgentScope>, proxy: &Proxy) -> Agent {
    // Only a connection's first request is completed, so no connection is kept for a second.
    let config = config.proxy(None).max_idle_connections(0).max_idle_connections_per_host(0).build();
    let forwarder = Forwarder { proxy: proxy.clone() };
    let connector = ().chain(TcpConnector::default()).chain(forwarder.clone());
    Agent::with_parts(config, connector, forwarder)
}

/// The value of the `Proxy-Authorization` header, if the proxy's URL names a user.
pub fn authorization(proxy: &Proxy) -> Option<String> {
    let credentials = format!("{}:{}", proxy.username()?, proxy.password().unwrap_or_default());
    Some(format!("Basic {}", BASE64_STANDARD.encode(credentials)))
}

#[derive(Clone, Debug)]
struct Forwarder {
    proxy: Proxy,
}

impl Resolver for Forwarder {
    fn resolve(&self, _: &Uri, config: &Config, timeout: NextTimeout) -> Result<ResolvedSocketAddrs, Error> {
        DefaultResolver::default().resolve(self.proxy.uri(), config, timeout)
    }
}

impl<Socket: Transport> Connector<Socket> for Forwarder {
    type Out = Forwarded<Socket>;

    fn connect(
        &self,
        details: &ConnectionDetails,
        socket: Option<Socket>,
    ) -> Result<Option<Self::Out>, Error> {
        let host = details.uri.host().unwrap_or_default();
        let origin = match details.uri.port() {
            Some(port) => format!("http://{host}:{port}"),
            None => format!("http://{host}"),
        };
        Ok(socket.map(|socket| Forwarded { socket, origin: Some(origin) }))
    }
}

/// A connection to the proxy.
#[derive(Debug)]
struct Forwarded<Socket> {
    socket: Socket,
    /// What belongs in front of the request's path. It is `None` once it has been sent.
    origin: Option<String>,
}

impl<Socket: Transport> Transport for Forwarded<Socket> {
    fn buffers(&mut self) -> &mut dyn Buffers {
        self.socket.buffers()
    }

    fn transmit_output(&mut self, amount: usize, timeout: NextTimeout) -> Result<(), Error> {
        let Some(origin) = self.origin.take() else { return self.socket.transmit_output(amount, timeout) };
        let output = self.buffers().output();
        let room = output.len();
        let mut head = output[..amount].to_vec();
        let path_start = head.iter().position(|&byte| byte == b'/').unwrap_or(0);
        head.splice(path_start..path_start, origin.bytes());
        for piece in head.chunks(room) {
            self.buffers().output()[..piece.len()].copy_from_slice(piece);
            self.socket.transmit_output(piece.len(), timeout)?;
        }
        Ok(())
    }

    fn await_input(&mut self, timeout: NextTimeout) -> Result<bool, Error> {
        self.socket.await_input(timeout)
    }

    fn is_open(&mut self) -> bool {
        self.socket.is_open()
    }
}
