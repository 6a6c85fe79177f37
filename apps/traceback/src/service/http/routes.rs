//! Which routes there are, who may use each, and what each answers. No part of a request ever becomes a path.

use std::convert::Infallible;
use std::sync::{Arc, Mutex};
use std::time::Instant;

use constant_time_eq::constant_time_eq;
use serde_json::json;
use traceback_engine::now_ns;

use super::answer::{Answer, Asked, Lane, Peer};
use super::events::Recordings;
use super::latest::Latest;
use super::trigger::Trigger;
use super::window;
use super::wire::{Request, Response, Status};
use crate::allowance::Allowance;
use crate::push::Node;
use crate::service::recorder::{Recorder, ReloadOutcome};
use crate::service::{metrics, summary};
use crate::threads::lock;

/// So many triggers, and so many reloads, may come at once. After that, one a second is allowed.
const BURST: u32 = 10;

#[derive(Clone, Copy)]
enum Route<'a> {
    Metrics,
    Health,
    Liveness,
    Status,
    Events,
    Event { id: &'a str },
    Window,
    Time,
    Trigger,
    Reload,
    Unknown,
}

impl<'a> Route<'a> {
    fn at(path: &'a str) -> Self {
        match path {
            "/metrics" => Self::Metrics,
            "/healthz" => Self::Health,
            "/livez" => Self::Liveness,
            "/status" => Self::Status,
            "/events" => Self::Events,
            "/window" => Self::Window,
            "/time" => Self::Time,
            "/trigger" => Self::Trigger,
            "/reload" => Self::Reload,
            _ => path.strip_prefix("/events/").map_or(Self::Unknown, |id| Self::Event { id }),
        }
    }

    /// Whether anyone may use the route with this method.
    fn is_public(self, method: &str) -> bool {
        matches!(self, Self::Metrics | Self::Health | Self::Liveness | Self::Time) && only_reads(method)
    }

    /// The error is the response to a method that the route does not take.
    fn check_method(self, method: &str) -> Result<(), Response> {
        let allowed = match self {
            Self::Trigger | Self::Reload if method != "POST" => "POST",
            Self::Metrics
            | Self::Health
            | Self::Liveness
            | Self::Status
            | Self::Events
            | Self::Event { .. }
            | Self::Window
            | Self::Time
                if !only_reads(method) =>
            {
                "GET, HEAD"
            }
            _ => return Ok(()),
        };
        Err(Response::wrong_method(allowed))
    }
}

fn only_reads(method: &str) -> bool {
    matches!(method, "GET" | "HEAD")
}

/// What all of the server's connections share.
pub struct Routes {
    recorder: Arc<Recorder>,
    token: Option<String>,
    triggers: Mutex<Allowance>,
    reloads: Mutex<Allowance>,
    /// `None` if the recorder keeps no recording that can be read back.
    recordings: Option<Arc<Recordings>>,
    /// Triggers and reloads have separate lanes, so that a reload which waits for the disk holds up no trigger.
    trigger_lane: Lane,
    reload_lane: Lane,
    /// A span that is being saved waits for the disk too.
    save_lane: Lane,
    window_lane: Lane,
    metrics_page: Latest,
}

impl Routes {
    /// The routes that read recordings back hold at most `most_open_files` between them.
    pub fn new(recorder: Arc<Recorder>, token: Option<String>, most_open_files: usize) -> Self {
        Self {
            recordings: recorder.recording().map(|live| Arc::new(Recordings::new(live, most_open_files))),
            trigger_lane: Lane::new(BURST as usize),
            reload_lane: Lane::new(1),
            save_lane: Lane::new(BURST as usize),
            window_lane: Lane::in_background(window::MAX_WINDOWS),
            metrics_page: Latest::default(),
            recorder,
            token,
            triggers: Mutex::new(Allowance::new(BURST)),
            reloads: Mutex::new(Allowance::new(BURST)),
        }
    }

    /// This runs on the thread that serves every client, so whatever may wait must be left to a job.
    pub fn answer(&self, asked: &Asked) -> Answer {
        let request = &asked.request;
        let route = Route::at(&request.path);
        let needs_token = asked.peer == Peer::Remote && !route.is_public(&request.method);
        if needs_token && let Err(refusal) = self.check_token(request) {
            return refusal.into();
        }
        if let Err(refusal) = route.check_method(&request.method) {
            return refusal.into();
        }
        match route {
            Route::Metrics => self.metrics(asked.at).into(),
            Route::Health => self.health().into(),
Route::Liveness => self.liveness().into(),
            Route::Status => self.status().into(),
            Route::Events => self.read_recordings(|recordings| recordings.list(asked.at)),
            Route::Event { id } => self.read_recordings(|recordings| recordings.download(id)),
            Route::Window => self.window(request),
Route::Time => self.time().into(),
Route::Trigger => self.trigger(request),
            Route::Reload => self.reload(),
            Route::Unknown => Response::text(
                Status::NotFound,
                "there are /metrics, /healthz, /livez, /status, /events, /events/ID, /window, /time, /trigger and /reload",
            )
            .into(),
        }
    }

    /// The error is the response to a request that lacks the right token.
    fn check_token(&self, request: &Request) -> Result<(), Response> {
        let Some(token) = &self.token else {
            let message = "on TCP this needs a token, and the recorder has no --token-file";
            return Err(Response::text(Status::Forbidden, message));
        };
        let given = request.token.as_deref().unwrap_or("");
        if !constant_time_eq(token.as_bytes(), given.as_bytes()) {
            return Err(Response::text(Status::Unauthorized, "this needs the bearer token"));
        }
        Ok(())
    }

    fn metrics(&self, asked_at: Instant) -> Response {
        let Ok(page) =
            self.metrics_page.since(asked_at, || Ok::<_, Infallible>(self.render_metrics().into_bytes()));
        Response::new(Status::Ok, "text/plain; version=0.0.4; charset=utf-8", page)
    }

    fn render_metrics(&self) -> String {
        metrics::text::render(&self.recorder.metrics())
    }

    fn liveness(&self) -> Response {
        if self.recorder.is_stuck() {
            return Response::text(Status::Unavailable, "the recorder is stuck, and needs a restart");
        }
        Response::text(Status::Ok, "ok")
    }

    fn health(&self) -> Response {
        let health = self.recorder.health(&self.recorder.stats());
        Response::text(if health.is_ok() { Status::Ok } else { Status::Unavailable }, health)
    }

    fn status(&self) -> Response {
        let stats = self.recorder.stats();
        let run = self.recorder.handle().run();
        let mut status = summary::json(&stats, &self.recorder.push_tallies());
        status["host"] = json!(run.host());
        status["device"] = json!(run.device());
        status["labels"] = json!(run.labels());
        status["health"] = json!(self.recorder.health(&stats).to_string());
        status["disk_bytes"] = json!(stats.disk_bytes);
        Response::json(status)
    }

    fn read_recordings(&self, read: impl FnOnce(Arc<Recordings>) -> Answer) -> Answer {
        match &self.recordings {
            Some(recordings) => read(recordings.clone()),
            None => {
                Response::text(Status::NotFound, "this recorder keeps no recording that can be read back")
                    .into()
            }
        }
    }

    /// It is public, so that `fetch` can see that this is a recorder before it sends the token.
    fn time(&self) -> Response {
        Response::json(json!({"host": self.recorder.handle().run().host(), "utc_ns": now_ns()}))
    }

    fn window(&self, request: &Request) -> Answer {
        let recorder = self.recorder.clone();
        match window::span_of(request) {
            Ok(span) => self.window_lane.job(move || Ok(window::reply(&recorder.handle(), span))),
            Err(fault) => Response::text(Status::BadRequest, fault).into(),
        }
    }

    fn trigger(&self, request: &Request) -> Answer {
        let trigger = match Trigger::from_request(request) {
            Ok(Some(trigger)) => trigger,
            Ok(None) => {
                return Response::text(Status::Ok, "the alert is resolved, so nothing is captured").into();
            }
            Err(fault) => return Response::text(Status::BadRequest, fault).into(),
        };
        let is_allowed = lock(&self.triggers).take();
        if !is_allowed {
            return Response::text(Status::TooManyRequests, "too many triggers").into();
        }
        let recorder = self.recorder.clone();
        let lane = if trigger.is_of_the_past() { &self.save_lane } else { &self.trigger_lane };
        lane.job(move || Ok(trigger.send_to(&recorder.handle()).into()))
    }

    fn reload(&self) -> Answer {
        let is_allowed = lock(&self.reloads).take();
        if !is_allowed {
            return Response::text(Status::TooManyRequests, "too many reloads").into();
        }
        let recorder = self.recorder.clone();
        self.reload_lane.job(move || {
            let response = match recorder.reload() {
                ReloadOutcome::Done(what) => Response::text(Status::Ok, what),
                ReloadOutcome::Refused(why) => Response::text(Status::BadRequest, why),
            };
            Ok(response.into())
        })
    }
}
