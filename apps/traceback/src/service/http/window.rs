//! `GET /window`, which streams a span of the look-back as a recording.

use traceback_engine::{Handle, LookBackError, Span};

use super::answer::Reply;
use super::wire::{Request, Response, Status};
use crate::{durations, times};

/// Each download under way costs a thread and a few MB.
pub const MAX_WINDOWS: usize = 32;

/// What the query asks for. The error says what is wrong with it.
pub fn span_of(request: &Request) -> Result<Span, String> {
    // A form sends the fields that were left empty too.
    let parameters: Vec<_> =
        form_urlencoded::parse(request.query.as_bytes()).filter(|(_, it)| !it.is_empty()).collect();
    let time = |key: &str, parse: fn(&str) -> Result<u64, &'static str>| {
        let text = parameters.iter().rfind(|(own, _)| own == key).map(|(_, text)| text);
        text.map(|text| parse(text).map_err(|fault| format!("{key}: {fault}"))).transpose()
    };
    let (since_ns, until_ns) = (time("since", times::parse_since)?, time("until", times::parse_until)?);
    let mut span = Span::new(since_ns.unwrap_or(0), until_ns.unwrap_or(u64::MAX));
    for (key, value) in &parameters {
        span = match key.as_ref() {
            "since" | "until" => span,
            "step" => {
                span.step(durations::with_unit_or_seconds(value).map_err(|fault| format!("step: {fault}"))?)
            }
            "counters" => span.counters(value),
            "device" => span.device(value),
            "clock" => with_clock(span, value).ok_or("clock: write OFFSET_NS,ERROR_NS,HOST")?,
            _ => {
                return Err(format!(
                    "{key:?} is not a parameter; there are since, until, step, counters, device and clock"
                ));
            }
        };
    }
    Ok(span)
}

fn with_clock(span: Span, text: &str) -> Option<Span> {
    let mut fields = text.splitn(3, ',');
    let (offset_ns, error_ns) = (fields.next()?.parse().ok()?, fields.next()?.parse().ok()?);
    Some(span.host_clock(fields.next()?, offset_ns, error_ns))
}

/// This waits for the span's last samples, so it is a job's work.
pub fn reply(engine: &Handle, span: Span) -> Reply {
    match engine.window(span) {
        Ok(window) => Reply::stream("application/octet-stream", move |mut body| {
            window.write_to(&mut body)?;
            Ok(body)
        }),
        Err(error) => refusal(&error).into(),
    }
}

/// Only what may go better at once is a status on which clients try again.
pub fn refusal(error: &LookBackError) -> Response {
    let status = match error {
        LookBackError::BadRequest(_) => Status::BadRequest,
        LookBackError::Busy => Status::TooManyRequests,
        LookBackError::Stopped => Status::Unavailable,
        LookBackError::NotHeld(_) | LookBackError::NotKept => Status::NotFound,
        _ => Status::Conflict,
    };
    Response::text(status, error)
}
