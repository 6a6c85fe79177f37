//! What a `POST /trigger` asks for, and what comes of it.

use std::collections::BTreeMap;
use std::time::Duration;

use serde_json::Value;
use traceback_engine::{Handle, Held, SourceState, TrackStats, TriggerError};

use super::window;
use super::wire::{Request, Response, Status};
use crate::times::edge_slack_ns;
use crate::view::phrases::time;
use crate::{durations, json_text, times};

const LONGEST_CAPTURE: Duration = Duration::from_secs(3600);

pub struct Trigger {
    reason: String,
    /// How long to go on capturing. With none, the engine takes one depth of samples.
    duration: Option<Duration>,
    /// When the event begins, by UTC, if that is in the past.
    at_ns: Option<u64>,
}

impl Trigger {
    /// `None` for an alert that is over. The error says what is wrong with the request.
    pub fn from_request(request: &Request) -> Result<Option<Self>, String> {
        let Some(mut parameters) = parameters(request)? else { return Ok(None) };
        let reason = parameters.remove("reason").unwrap_or_default();
        let duration = parameters.remove("duration").as_deref().map(capture_time).transpose()?;
        let at = parameters.remove("at").as_deref().map(times::parse_since).transpose();
        if let Some(key) = parameters.keys().next() {
            return Err(format!("{key:?} is not a parameter; there are reason, duration and at"));
        }
        Ok(Some(Self { reason, duration, at_ns: at.map_err(|fault| format!("at: {fault}"))? }))
    }

    pub fn is_of_the_past(&self) -> bool {
        self.at_ns.is_some()
    }

    /// Pulls the trigger, and answers with what it captures.
    pub fn send_to(&self, engine: &Handle) -> Response {
        if let Some(at_ns) = self.at_ns {
            return match engine.trigger_at(&self.reason, at_ns, self.duration) {
                Ok(held) => {
                    Response::text(Status::Ok, self.what_is_saved(at_ns, held, engine.run().period()))
                }
                Err(error) => window::refusal(&error),
            };
        }
        match engine.try_trigger(&self.reason, self.duration) {
            Ok(()) => Response::text(Status::Ok, what_is_captured(engine)),
            Err(TriggerError::Full) => Response::text(Status::TooManyRequests, "too many triggers"),
            Err(error) => Response::text(Status::Unavailable, error),
        }
    }

    /// Any line after the first is a warning.
    fn what_is_saved(&self, at_ns: u64, held: Held, period: Duration) -> String {
        let mut text = format!("saved {} to {}", time(held.since_utc_ns), time(held.until_utc_ns));
        let until_ns = at_ns.saturating_add(self.duration.map_or(0, |duration| duration.as_nanos() as u64));
        let slack_ns = edge_slack_ns(period.as_nanos() as u64);
        if held.since_utc_ns.saturating_sub(at_ns) > slack_ns
            || until_ns.saturating_sub(held.until_utc_ns) > slack_ns
        {
            text += "\nthe look-back holds only that part of the span";
        }
        if let Some(thinned_ns) = held.thinned_until_utc_ns {
            text += &format!("\nits samples are thinned until {}", time(thinned_ns));
        }
        text
    }
}

/// The answer to a trigger that the engine has taken, with whatever stands in its way.
fn what_is_captured(engine: &Handle) -> String {
    let stats = engine.stats();
    let is_limited =
        stats.writes.iter().flat_map(|writes| &writes.limited_rules).any(|name| name == "manual");
    if is_limited {
        return "noting the event without its rows, because triggers have used their share of --max-write"
            .to_owned();
    }
    let obstacle = if stats.recording_blocked.is_some() {
        "; but the recording is blocked, so it may not be saved there"
    } else if stats.text_log_blocked.is_some() {
        "; but the text log is blocked, so it may not be saved there"
    } else if stats.output_failing {
        "; but an output refuses writes, so it may not be saved"
    } else {
        ""
    };
    let is_silent =
        |track: &&TrackStats| track.source_state != SourceState::Answering || track.silence.is_some();
    let silent: Vec<&TrackStats> = stats.tracks.iter().filter(is_silent).collect();
    if !silent.is_empty() && silent.len() < stats.tracks.len() {
        let titles = Vec::from_iter(
            silent.iter().map(|track| format!("{} ({})", track.run.device(), track.run.sources())),
        );
        return format!("capturing, though no samples come from {}{obstacle}", titles.join(", "));
    }
    let extent = match engine.source_state() {
        SourceState::Away => "saving only the history up to the last sample, because the device is away",
        SourceState::Hung => {
            "saving only the history up to the last sample, because a call to the device hangs"
        }
        _ if stats.samples == 0 => "capturing from the first sample, if the device gives one",
        _ => "capturing",
    };
    format!("{extent}{obstacle}")
}

/// The query's parameters, overridden by those of a body that is a JSON object or a form. The body of Alertmanager's
/// webhook only gives the default reason, and `None` if it says that the alert is over.
fn parameters(request: &Request) -> Result<Option<BTreeMap<String, String>>, String> {
    let mut parameters = BTreeMap::new();
    parameters.extend(form_urlencoded::parse(request.query.as_bytes()).into_owned());
    let body = request.body.trim_ascii();
    if !body.starts_with(b"{") {
        parameters.extend(form_urlencoded::parse(body).into_owned());
        return Ok(Some(parameters));
    }
    let object: BTreeMap<String, Value> = serde_json::from_slice(&request.body)
        .map_err(|error| format!("the body is not valid JSON: {error}"))?;
    if let Some(Value::Array(alerts)) = object.get("alerts") {
        let name = alerts.first().and_then(|alert| alert["labels"]["alertname"].as_str());
        parameters.entry("reason".to_owned()).or_insert(name.unwrap_or_default().to_owned());
        return Ok(object.get("status").is_none_or(|status| status != "resolved").then_some(parameters));
    }
    for (key, value) in object {
        if !value.is_null() {
            parameters.insert(key, json_text::unquoted(&value));
        }
    }
    Ok(Some(parameters))
}

fn capture_time(text: &str) -> Result<Duration, String> {
    let duration = durations::with_unit_or_seconds(text).map_err(|fault| format!("duration: {fault}"))?;
    if duration > LONGEST_CAPTURE {
        return Err("duration: the most is 1h".to_owned());
    }
    Ok(duration)
}
