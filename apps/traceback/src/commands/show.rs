//! `traceback show`: one event, with its verdict, its charts and what moved first; or every counter over a span of time.

use std::io::Write;
use std::path::PathBuf;

use anyhow::{Result, anyhow};
use traceback_read::{Analysis, Error, Event, Files};

use super::time_range::TimeRange;
use crate::losses::Losses;
use crate::usage::usage;
use crate::view::analysis_json::AnalysisJson;
use crate::view::diagnosis::{Opening, draw_verdicts};
use crate::view::elsewhere::Elsewhere;
use crate::view::screen::{self, SpanScreen};
use crate::view::span::{EventsInSpan, Overview, SpanJson};
use crate::{reading, terminal};

#[derive(clap::Args)]
pub struct Args {
    /// Recordings, text logs or folders, and then an event's number as `events` lists it [default: the latest, or with no events all samples]
    #[arg(required = true, value_name = "FILE... [EVENT]")]
    files: Vec<PathBuf>,
    /// The same facts as one JSON object
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    range: TimeRange,
}

/// What the arguments ask for.
struct Request<'a> {
    paths: &'a [PathBuf],
    event_number: Option<u64>,
}

impl<'a> Request<'a> {
    /// The last of several arguments is an event's number if it is a number and no file has that name.
    fn of(arguments: &'a [PathBuf]) -> Self {
        if let [paths @ .., last] = arguments
            && !paths.is_empty()
            && !last.exists()
            && let Some(Ok(number)) = last.to_str().map(str::parse)
        {
            return Self { paths, event_number: Some(number) };
        }
        Self { paths: arguments, event_number: None }
    }
}

#[derive(serde::Serialize)]
struct WholeJson<'a> {
    #[serde(flatten)]
    own: AnalysisJson<'a>,
    #[serde(flatten)]
    opening: Opening<'a>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    other_tracks: Vec<Elsewhere>,
}

pub fn run(args: &Args) -> Result<()> {
    let request = Request::of(&args.files);
    let losses = Losses::default();
    let files = reading::open_noting(request.paths, &losses)?;
    if args.range.is_given() {
        if request.event_number.is_some() {
            return Err(usage("give an event's number or a span with --since and --until, and not both"));
        }
        let cut = args.range.cut(&files)?;
        return show_span(args, &files, &cut, &cut.without_repeats()?.spans()?, &losses);
    }
    let chosen = match reading::choose_event(&files, request.event_number) {
        Err(error) if error.is::<reading::NoEvents>() && request.event_number.is_none() => {
            let spans = files.spans()?;
            let has_all_samples = spans.iter().any(|span| span.run().keeps_all_samples());
            return if has_all_samples {
                show_span(args, &files, &files, &spans, &losses)
            } else {
                Err(with_losses(error, &losses))
            };
        }
        chosen => chosen.map_err(|error| with_losses(error, &losses))?,
    };
    let excerpt = files.excerpt(&chosen.event)?;
    let diagnosis = files.diagnose_around(&chosen.event)?;
    let (analysis, opening) = match &diagnosis {
        Some(diagnosis) => {
            (Analysis::in_the_light_of(&excerpt, diagnosis)?, Opening::of(&files, diagnosis, &chosen.event)?)
        }
        None => (Analysis::of(&excerpt)?, Opening::default()),
    };
    let elsewhere = Elsewhere::of_each(&files, &chosen.event)?;
    let mut out = terminal::stdout();
    if args.json {
        let own = AnalysisJson::of(&excerpt, &analysis, losses.sentences());
        writeln!(out, "{}", serde_json::to_string(&WholeJson { own, opening, other_tracks: elsewhere })?)?;
    } else {
        opening.draw(&mut out)?;
        screen::draw(&mut out, &excerpt, &analysis, &elsewhere, chosen.total, &losses.sentences())?;
    }
    Ok(out.flush()?)
}

/// `cut` is what `files` have of the span, and `spans` has one for each track.
fn show_span(args: &Args, files: &Files, cut: &Files, spans: &[Event], losses: &Losses) -> Result<()> {
    let events = EventsInSpan::of(files, |event| args.range.admits(event))?;
    let mut out = terminal::stdout();
    if !args.json {
        match cut.diagnose() {
            Err(Error::NothingToDiagnose) => {}
            diagnosis => draw_verdicts(&mut out, &diagnosis?.incidents)?,
        }
    }
    let mut screen = SpanScreen::new(&mut out);
    let mut json = SpanJson::new(&events);
    for span in spans {
        let excerpt = files.excerpt(span)?;
        let track = Overview::of(&excerpt)?;
        if args.json {
            json.add(&track);
        } else {
            screen.draw_track(&track)?;
        }
    }
    if args.json {
        json.damage = losses.sentences();
        writeln!(out, "{}", serde_json::to_string(&json)?)?;
    } else {
        screen.draw_events(&events, &losses.sentences())?;
    }
    Ok(out.flush()?)
}

/// Keeps a damaged file in which no event is found from passing for a quiet one.
fn with_losses(error: anyhow::Error, losses: &Losses) -> anyhow::Error {
    match losses.sentences().first() {
        Some(loss) if error.is::<reading::NoEvents>() => anyhow!("{error} in what can be read; {loss}"),
        _ => error,
    }
}
