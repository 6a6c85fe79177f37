//! What the outputs that use HTTP share: an address to post protobuf to, with its headers, certificates and proxy.

pub mod environment;
mod forward;
mod proxy;
mod tls;

use std::io::Read;
use std::time::{Duration, SystemTime};

use anyhow::Result;
use base64::prelude::{BASE64_STANDARD, Engine};
use percent_encoding::percent_decode_str;
use ureq::http::header::{AUTHORIZATION, CONTENT_TYPE, PROXY_AUTHORIZATION};
use ureq::http::{HeaderMap, HeaderName, HeaderValue, Response, Uri};
use ureq::{Agent, Body, ProxyProtocol};

use super::queue::Outcome;
use environment::{Options, pairs};

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(10);
const MOST_REPLY_BYTES: u64 = 1 << 20;

pub struct Endpoint {
    /// The HTTP client, with its timeout and certificates.
    agent: Agent,
    url: Uri,
    /// How messages name the far end, with the proxy if there is one. The URL stays out of them, as it may hold a password.
    peer: String,
    /// Those of every request, with the user's own, such as an API key.
    headers: HeaderMap,
}

/// An answer, whatever its status.
pub struct Reply {
    pub status: u16,
    pub body: Vec<u8>,
    /// What `Retry-After` says, or zero.
    pub asked_pause: Duration,
    /// The status in words for the log.
    pub words: String,
}

impl Endpoint {
    /// `peer` is what the far end is called, such as `the collector`.
    pub fn new(url: Uri, options: Options, peer: &str) -> Result<Self> {
        let mut headers = headers(options)?;
        headers.try_insert(CONTENT_TYPE, HeaderValue::from_static("application/x-protobuf"))?;
        if let Some(credentials) = basic_authorization(&url) {
            headers.try_entry(AUTHORIZATION)?.or_try_insert(credentials.try_into()?)?;
        }
        let config = Agent::config_builder()
            .timeout_global(timeout(options)?)
            .http_status_as_error(false)
            .max_redirects(0)
            .user_agent(concat!("traceback/", env!("CARGO_PKG_VERSION")))
            .tls_config(tls::config(options)?);
        let proxy = proxy::for_url(&url)?;
        let peer = match &proxy {
            Some(proxy) => format!("{peer} (by way of the proxy {}:{})", proxy.host(), proxy.port()),
            None => peer.to_owned(),
        };
        let agent = match proxy {
            Some(proxy) if url.scheme_str() == Some("http") && proxy.protocol() == ProxyProtocol::Http => {
                if let Some(credentials) = forward::authorization(&proxy) {
                    headers.try_insert(PROXY_AUTHORIZATION, credentials.try_into()?)?;
                }
                forward::agent(config, &proxy)
            }
            tunnel => config.proxy(tunnel).build().into(),
        };
        Ok(Self { agent, url, peer, headers })
    }

    /// Gives every request a header that the protocol requires, in place of any that the user gave.
    pub fn set_header(&mut self, name: &'static str, value: &'static str) -> Result<()> {
        self.headers.try_insert(name, HeaderValue::from_static(value))?;
        Ok(())
    }

    /// Posts `body`, and has `judge` say what the answer means. If there is no answer, the batch is tried again.
    pub fn post(&self, body: &[u8], judge: impl FnOnce(Reply) -> Outcome) -> Outcome {
        let mut request = self.agent.post(&self.url);
        for (name, value) in &self.headers {
            request = request.header(name, value);
        }
        let mut response = match request.send(body) {
            Ok(response) => response,
            Err(error) => return Outcome::try_again(format!("cannot reach {}: {error}", self.peer)),
        };
        let status = response.status().as_u16();
        let mut body = Vec::new();
        // The status stands even if the body breaks off.
        let _ = response.body_mut().as_reader().take(MOST_REPLY_BYTES).read_to_end(&mut body);
        let asked_pause = retry_after(&response).unwrap_or_default();
        judge(Reply { status, body, asked_pause, words: format!("{} answers {status}", self.peer) })
    }
}

/// `text` as a URL, with `usual_path` if it has no path of its own. `None` unless it is one for HTTP or HTTPS.
pub fn url(text: &str, usual_path: &str) -> Option<Uri> {
    let url: Uri = text.trim().parse().ok()?;
    // The parser passes over a port that is no number, and the request would then go to the scheme's own.
    let has_a_bad_port = url.port().is_none() && !url.authority()?.as_str().ends_with(url.host()?);
    if !matches!(url.scheme_str(), Some("http" | "https")) || url.host()?.is_empty() || has_a_bad_port {
        return None;
    }
    if url.path() != "/" {
        return Some(url);
    }
    let query = url.query().map(|query| format!("?{query}")).unwrap_or_default();
    format!("{}://{}{usual_path}{query}", url.scheme_str()?, url.authority()?).parse().ok()
}

/// The header for the user and the password in `url`. The HTTP client would send them without undoing their `%` escapes.
fn basic_authorization(url: &Uri) -> Option<String> {
    let (credentials, _) = url.authority()?.as_str().rsplit_once('@')?;
    let (user, password) = credentials.split_once(':').unwrap_or((credentials, ""));
    let decoded: Vec<u8> = percent_decode_str(&format!("{user}:{password}")).collect();
    Some(format!("Basic {}", BASE64_STANDARD.encode(decoded)))
}

/// The limit on one request. A value of 0 asks for no limit.
fn timeout(options: Options) -> Result<Option<Duration>> {
    let Some(text) = options.get("TIMEOUT") else { return Ok(Some(DEFAULT_TIMEOUT)) };
    match text.parse::<u32>() {
        Ok(0) => Ok(None),
        Ok(milliseconds) => Ok(Some(Duration::from_millis(milliseconds.into()))),
        Err(_) => Err(options.bad("TIMEOUT", "give milliseconds")),
    }
}

fn headers(options: Options) -> Result<HeaderMap> {
    let mut headers = HeaderMap::new();
    for (key, value) in pairs(&options.get("HEADERS").unwrap_or_default()) {
        let (Ok(name), Ok(value)) = (HeaderName::try_from(&key), HeaderValue::try_from(value)) else {
            // The value may be a secret, so it stays out of the message.
            return Err(options.bad("HEADERS", format!("{key:?} cannot be sent as a header")));
        };
        headers.try_append(name, value)?;
    }
    Ok(headers)
}

/// The `Retry-After` header, which is a number of seconds or a date.
fn retry_after(response: &Response<Body>) -> Option<Duration> {
    let text = response.headers().get("retry-after")?.to_str().ok()?;
    if let Ok(seconds) = text.parse() {
        return Some(Duration::from_secs(seconds));
    }
    let date = httpdate::parse_http_date(text).ok()?;
    date.duration_since(SystemTime::now()).ok()
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_url_with_no_path_gets_the_usual_one() {
        let url = |text| super::url(text, "/usual").map(|url| url.to_string());
        assert_eq!(url("http://here:1/?tenant=a").unwrap(), "http://here:1/usual?tenant=a");
        assert_eq!(url(" https://ann:pw@[::1] ").unwrap(), "https://ann:pw@[::1]/usual");
        assert_eq!(url("http://here/own").unwrap(), "http://here/own");
        assert_eq!(
            ["here:9090", "ftp://here", "http://:1", "http://here:99999", ""].map(url),
            [const { None }; 5]
        );
    }
}
