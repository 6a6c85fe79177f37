//! Asks a Prometheus which targets it scrapes for one job.

use std::collections::BTreeSet;
use std::io::BufReader;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail};
use serde::Deserialize;
use ureq::Agent;
use ureq::http::Uri;

use super::targets::Target;
use crate::tls;
use crate::usage::usage;

const PATIENCE: Duration = Duration::from_secs(30);
/// The answer lists the targets of every job, with all their labels. Only the few fields below are kept of it.
const MAX_ANSWER_BYTES: u64 = 1 << 30;

#[derive(Deserialize)]
struct Answer {
    data: Data,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Data {
    active_targets: Vec<Scraped>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Scraped {
    labels: Labels,
    /// The `instance` label is often rewritten to a bare name, and this is not.
    scrape_url: String,
}

#[derive(Deserialize)]
struct Labels {
    #[serde(default)]
    job: String,
}

/// The active targets of `job`, whether or not they are up.
pub fn targets(url: &str, job: &str) -> Result<Vec<Target>> {
    let scraped = ask(url).context("cannot get the targets from Prometheus")?;
    let mut targets = Vec::new();
    for Scraped { scrape_url, .. } in scraped.iter().filter(|target| target.labels.job == job) {
        let uri: Uri = scrape_url.parse().with_context(|| format!("Prometheus scrapes {scrape_url:?}"))?;
        // Its port is then a proxy's, which must not be sent the token in the clear.
        if uri.scheme_str() != Some("http") {
            bail!(
                "Prometheus scrapes {scrape_url}, and a recorder speaks plain HTTP; name the recorders with --hosts"
            );
        }
        let address = format!("{}:{}", uri.host().unwrap_or_default(), uri.port_u16().unwrap_or(80));
        targets.push(Target::parse(&address).map_err(|fault| anyhow!("Prometheus scrapes {fault}"))?);
    }
    if targets.is_empty() {
        let jobs: BTreeSet<&str> = scraped.iter().map(|target| target.labels.job.as_str()).collect();
        let jobs = Vec::from_iter(jobs).join(", ");
        return Err(usage(format!(
            "Prometheus has no target of the job {job:?}; give --job one of these: {jobs}"
        )));
    }
    Ok(targets)
}

fn ask(url: &str) -> Result<Vec<Scraped>> {
    let scheme = if url.contains("://") { "" } else { "http://" };
    let url = format!("{scheme}{}/api/v1/targets?state=active", url.trim_end_matches('/'));
    let config = Agent::config_builder().timeout_global(Some(PATIENCE)).tls_config(tls::config(None, None));
    let mut response = Agent::new_with_config(config.build()).get(&url).call()?;
    let body = BufReader::new(response.body_mut().with_config().limit(MAX_ANSWER_BYTES).reader());
    let answer: Answer = serde_json::from_reader(body).context("the answer is no list of targets")?;
    Ok(answer.data.active_targets)
}
