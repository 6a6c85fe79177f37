//! `traceback show`: one event, with its charts and what moved first.

use std::io::Write;
use std::path::PathBuf;

use anyhow::{Result, anyhow};
use traceback_read::Analysis;

use crate::losses::Losses;
use crate::view::analysis_json::AnalysisJson;
use crate::view::elsewhere::Elsewhere;
use crate::view::screen;
use crate::{reading, terminal};

#[derive(clap::Args)]
pub struct Args {
    /// Recordings, text logs or folders, and then an event's number as `events` lists it [default: the latest]
    #[arg(required = true, value_name = "FILE... [EVENT]")]
    pub files: Vec<PathBuf>,
    /// The same facts as one JSON object
    #[arg(long)]
    pub json: bool,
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
    #[serde(skip_serializing_if = "Vec::is_empty")]
    other_tracks: Vec<Elsewhere>,
}

pub fn run(args: &Args) -> Result<()> {
    let request = Request::of(&args.files);
    let losses = Losses::default();
    let files = reading::open_noting(request.paths, &losses)?;
    let chosen =
        reading::choose_event(&files, request.event_number).map_err(|error| explain(error, &losses))?;
    let excerpt = files.excerpt(&chosen.event)?;
    let analysis = Analysis::of(&excerpt)?;
    let elsewhere = Elsewhere::of_each(&files, &chosen.event)?;
    let mut out = terminal::stdout();
    if args.json {
        let own = AnalysisJson::of(&excerpt, &analysis, losses.sentences());
        writeln!(out, "{}", serde_json::to_string(&WholeJson { own, other_tracks: elsewhere })?)?;
    } else {
        screen::draw(&mut out, &excerpt, &analysis, &elsewhere, chosen.total, &losses.sentences())?;
    }
    Ok(out.flush()?)
}

/// Keeps a damaged file in which no event is found from passing for a quiet one.
fn explain(error: anyhow::Error, losses: &Losses) -> anyhow::Error {
    match losses.sentences().first() {
        Some(loss) if error.is::<reading::NoEvents>() => anyhow!("{error} in what can be read; {loss}"),
        _ => error,
    }
}
