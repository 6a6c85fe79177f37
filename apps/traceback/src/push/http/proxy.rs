//! Chooses the proxy on the way to an output from the usual environment variables, much as curl does.
//!
//! The HTTP client's own choice will not do: it takes `HTTPS_PROXY` for a plain URL, knows no address ranges in
//! `NO_PROXY`, and silently goes round a proxy that it cannot use.

use std::net::IpAddr;

use anyhow::Result;
use ureq::http::Uri;
use ureq::{Proxy, ProxyProtocol};

use super::environment::variable;
use crate::usage::usage;

/// A variable that is set.
struct Variable {
    name: String,
    value: String,
}

/// The proxy for requests to `url`, if the environment names one.
pub fn for_url(url: &Uri) -> Result<Option<Proxy>> {
    let scheme = url.scheme_str().unwrap_or_default();
    let Some(named) = in_either_case(&format!("{scheme}_proxy")).or_else(|| in_either_case("all_proxy"))
    else {
        return Ok(None);
    };
    if in_either_case("no_proxy").is_some_and(|list| is_exempt(url, &list.value)) {
        return Ok(None);
    }
    match Proxy::new(&named.value) {
        Ok(proxy) if matches!(proxy.protocol(), ProxyProtocol::Http | ProxyProtocol::Https) => {
            Ok(Some(proxy))
        }
        // The value may hold a password, so it stays out of the message.
        _ => Err(usage(format!(
            "{}: pushing needs an HTTP proxy such as http://proxy:3128, or the far end's host in NO_PROXY",
            named.name
        ))),
    }
}

/// Where both spellings are set, the lower-case one counts.
fn in_either_case(lower_case: &str) -> Option<Variable> {
    let names = [lower_case.to_owned(), lower_case.to_uppercase()];
    names.into_iter().find_map(|name| Some(Variable { value: variable(&name)?, name }))
}

/// Whether `list`, the value of `NO_PROXY`, covers the URL's host.
fn is_exempt(url: &Uri, list: &str) -> bool {
    let host = url.host().unwrap_or_default().to_lowercase();
    let default_port = if url.scheme_str() == Some("https") { 443 } else { 80 };
    let own_port = format!(":{}", url.port_u16().unwrap_or(default_port));
    let list = list.to_lowercase();
    list.split([',', ' ']).any(|entry| {
        covers(entry, &host) || entry.strip_suffix(&own_port).is_some_and(|entry| covers(entry, &host))
    })
}

/// An entry is `*`, a name that stands for itself and for all below it, an address, or a range of addresses.
fn covers(entry: &str, host: &str) -> bool {
    if entry == "*" {
        return true;
    }
    if let Some(address) = address_in(host) {
        return is_in_range(address, entry);
    }
    let domain = entry.trim_start_matches('*').trim_matches('.');
    let host = host.trim_end_matches('.');
    host == domain || host.ends_with(&format!(".{domain}"))
}

fn address_in(text: &str) -> Option<IpAddr> {
    text.trim_matches(['[', ']']).parse().ok()
}

/// `range` is written as `10.0.0.0/8`, or is one address.
fn is_in_range(address: IpAddr, range: &str) -> bool {
    let Some((network, prefix_bits)) = range.split_once('/') else {
        return address_in(range) == Some(address);
    };
    let shared_bits = match (address, address_in(network)) {
        (IpAddr::V4(address), Some(IpAddr::V4(network))) => {
            (address.to_bits() ^ network.to_bits()).leading_zeros()
        }
        (IpAddr::V6(address), Some(IpAddr::V6(network))) => {
            (address.to_bits() ^ network.to_bits()).leading_zeros()
        }
        _ => return false,
    };
    prefix_bits.parse().is_ok_and(|prefix_bits: u32| prefix_bits <= shared_bits)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_proxy_covers_domains_addresses_ranges_and_ports() {
        let cases = [
            ("http://otel.example.test:4318", "localhost, Example.test", true),
            ("http://otel.example.test:4318", ".example.test", true),
            ("http://otel.example.test:4318", "*.example.test", true),
            ("http://otel.example.test:4318", "otel.example.test:4318", true),
            ("http://otel.example.test:4318", "otel.example.test:80,ample.test,,", false),
            ("https://otel.example.test", "example.test:443", true),
            ("http://192.0.2.7:4318", "192.0.2.0/24", true),
            ("http://192.0.2.7:4318", "192.0.3.0/24,2.7,192.0.2.0/33,::/0", false),
            ("http://[2001:db8::1]:4318", "2001:db8::/32", true),
            ("http://[::1]:4318", "::1", true),
            ("http://[::1]:4318", "[::1]:4318", true),
            ("http://anything", "*", true),
        ];
        for (url, list, expected) in cases {
            assert_eq!(is_exempt(&url.parse().unwrap(), list), expected, "{url} in {list}");
        }
    }
}
