//! One HTTP/1.1 request and its response, within fixed bounds.
//!
//! The fuzz targets include this file by its path, so it imports nothing from the rest of the program.

use std::fmt::Display;
use std::sync::Arc;

/// The most bytes in a request's head and body together.
pub const MAX_REQUEST_BYTES: usize = 8192;
const MAX_HEADERS: usize = 64;
/// Tells a client that waits for leave to send its body.
pub const CONTINUE: &[u8] = b"HTTP/1.1 100 Continue\r\n\r\n";

#[derive(Debug)]
pub struct Request {
    pub method: String,
    pub path: String,
    /// What follows the `?`, still encoded.
    pub query: String,
    /// The bearer token of the `Authorization` header.
    pub token: Option<String>,
    pub body: Vec<u8>,
    /// Whether the client takes a body in chunks, which one of HTTP/1.0 does not.
    pub takes_chunks: bool,
}

impl Request {
    pub fn wants_body(&self) -> bool {
        self.method != "HEAD"
    }
}

/// The statuses that the server answers with.
#[derive(Clone, Copy)]
pub enum Status {
    Ok = 200,
    BadRequest = 400,
    Unauthorized = 401,
    Forbidden = 403,
    NotFound = 404,
    MethodNotAllowed = 405,
    RequestTimeout = 408,
    Conflict = 409,
    LengthRequired = 411,
    BodyTooLarge = 413,
    TooManyRequests = 429,
    HeadTooLarge = 431,
    InternalError = 500,
    Unavailable = 503,
}

impl Status {
    pub fn code(self) -> u16 {
        self as u16
    }

    fn reason(self) -> &'static str {
        match self {
            Self::Ok => "OK",
            Self::Unauthorized => "Unauthorized",
            Self::TooManyRequests | Self::Unavailable => "Try Later",
            _ => "Refused",
        }
    }

    /// The header line that tells a client what to do about this status. Most have none.
    fn advice(self) -> &'static str {
        match self {
            Self::Unauthorized => "WWW-Authenticate: Bearer\r\n",
            Self::TooManyRequests | Self::Unavailable => "Retry-After: 1\r\n",
            _ => "",
        }
    }
}

/// How a client tells where a body ends.
#[derive(Clone, Copy)]
pub enum Framing {
    Length(u64),
    /// Each chunk states its length, and an empty one is the last.
    Chunks,
    /// The body ends when the connection is closed in good order.
    Close,
}

/// A response whose body is in memory. Several responses may share one body.
pub struct Response {
    pub status: Status,
    pub content_type: &'static str,
    pub body: Arc<[u8]>,
    /// The methods that the route takes, if this response refuses another.
    allowed: Option<&'static str>,
}

impl Response {
    pub fn new(status: Status, content_type: &'static str, body: impl Into<Arc<[u8]>>) -> Self {
        Self { status, content_type, body: body.into(), allowed: None }
    }

    /// Refuses a method. `allowed` lists those that the route takes, such as `GET, HEAD`.
    pub fn wrong_method(allowed: &'static str) -> Self {
        let advice = format!("use {}", allowed.replace(", ", " or "));
        Self { allowed: Some(allowed), ..Self::text(Status::MethodNotAllowed, advice) }
    }

    /// A message for people, which gets a newline.
    pub fn text(status: Status, message: impl Display) -> Self {
        Self::new(status, "text/plain; charset=utf-8", format!("{message}\n").into_bytes())
    }

    /// A success whose body is `json` and a newline.
    pub fn json(json: impl Display) -> Self {
        Self::new(Status::Ok, "application/json", format!("{json}\n").into_bytes())
    }

    /// The status line and the headers.
    pub fn head(&self, framing: Framing) -> Vec<u8> {
        let framing = match framing {
            Framing::Length(bytes) => format!("Content-Length: {bytes}\r\n"),
            Framing::Chunks => "Transfer-Encoding: chunked\r\n".to_owned(),
            Framing::Close => String::new(),
        };
        let head = format!(
            "HTTP/1.1 {code} {reason}\r\n\
             Content-Type: {content_type}\r\n\
             {framing}{advice}{allow}\
             X-Content-Type-Options: nosniff\r\n\
             Connection: close\r\n\r\n",
            code = self.status.code(),
            reason = self.status.reason(),
            content_type = self.content_type,
            advice = self.status.advice(),
            allow = self.allowed.map(|methods| format!("Allow: {methods}\r\n")).unwrap_or_default(),
        );
        head.into_bytes()
    }
}

/// How much of a request has come.
pub enum Arrived {
    Part,
    /// The head has come, and the client holds the body back until it is told to go on.
    HeadThatWaits,
    Whole(Request),
}

/// Reads the request that `bytes` start with, as far as it has come. The error is the response that refuses it.
pub fn parse(bytes: &[u8]) -> Result<Arrived, Response> {
    let mut headers = [httparse::EMPTY_HEADER; MAX_HEADERS];
    let mut head = httparse::Request::new(&mut headers);
    let progress = head.parse(bytes).map_err(|error| Response::text(Status::BadRequest, error))?;
    let httparse::Status::Complete(head_bytes) = progress else {
        if bytes.len() >= MAX_REQUEST_BYTES {
            return Err(Response::text(Status::HeadTooLarge, "the request is too large"));
        }
        return Ok(Arrived::Part);
    };

    let body_bytes = body_length(&head)?;
    if body_bytes > MAX_REQUEST_BYTES.saturating_sub(head_bytes) {
        return Err(Response::text(Status::BodyTooLarge, "the request is too large"));
    }
    let Some(body) = bytes.get(head_bytes..head_bytes + body_bytes) else {
        return Ok(if waits_for_leave(&head) { Arrived::HeadThatWaits } else { Arrived::Part });
    };

    let target = head.path.unwrap_or("/");
    let (path, query) = target.split_once('?').unwrap_or((target, ""));
    Ok(Arrived::Whole(Request {
        method: head.method.unwrap_or("GET").to_owned(),
        path: without_origin(path).to_owned(),
        query: query.to_owned(),
        token: bearer_token(&head),
        body: body.to_vec(),
        takes_chunks: head.version == Some(1),
    }))
}

/// A client of HTTP/1.0 knows no interim responses, so its expectation is ignored.
fn waits_for_leave(head: &httparse::Request) -> bool {
    let expects_continue =
        header(head, "expect").is_some_and(|what| what.eq_ignore_ascii_case("100-continue"));
    expects_continue && head.version == Some(1)
}

/// A target may be a whole URL, as a proxy is sent it: `http://node1:9464/metrics` means `/metrics`.
fn without_origin(target: &str) -> &str {
    match target.split_once("://") {
        Some((scheme, rest))
            if scheme.eq_ignore_ascii_case("http") || scheme.eq_ignore_ascii_case("https") =>
        {
            rest.find('/').map_or("/", |path_start| &rest[path_start..])
        }
        _ => target,
    }
}

fn body_length(head: &httparse::Request) -> Result<usize, Response> {
    if header(head, "transfer-encoding").is_some() {
        return Err(Response::text(Status::LengthRequired, "a body needs a Content-Length"));
    }
    let Some(length) = header(head, "content-length") else { return Ok(0) };
    length.parse().map_err(|error| Response::text(Status::BadRequest, error))
}

fn bearer_token(head: &httparse::Request) -> Option<String> {
    let authorization = header(head, "authorization")?;
    let (scheme, token) = authorization.split_once(' ')?;
    if scheme.eq_ignore_ascii_case("bearer") { Some(token.trim().to_owned()) } else { None }
}

/// The trimmed value of the first header that has this name.
fn header(head: &httparse::Request, name: &str) -> Option<String> {
    let found = head.headers.iter().find(|header| header.name.eq_ignore_ascii_case(name))?;
    Some(String::from_utf8_lossy(found.value).trim().to_owned())
}
