//! The metrics in OTLP's form. They keep the names that `/metrics` has, and state no unit, since a receiver would add
//! that to the name. So the same queries work however they came.

use std::time::Duration;

use anyhow::Result;
use prost::{Message, Oneof};
use traceback_engine::now_ns;

use super::messages::{KeyValue, encode_item};
use super::starts::Starts;
use crate::families::{Distribution, Family, Kind, Number, Series, Value};
use crate::push::http::environment::variable;
use crate::push::node::Node;
use crate::push::queue::Parcel;
use crate::push::readings::Encoder;
use crate::push::record::Field;
use crate::usage::usage;

/// A parcel is closed once it has so many points, and so has fewer than twice as many.
const POINTS_IN_A_PARCEL: usize = 1000;
/// The `AggregationTemporality` of totals that count from one start.
const CUMULATIVE: i32 = 2;

#[derive(Clone, PartialEq, Oneof)]
enum PointValue {
    #[prost(double, tag = "4")]
    Real(f64),
    #[prost(sfixed64, tag = "6")]
    Whole(i64),
}

#[derive(Clone, PartialEq, Message)]
struct NumberPoint {
    #[prost(fixed64, tag = "2")]
    start_time_unix_nano: u64,
    #[prost(fixed64, tag = "3")]
    time_unix_nano: u64,
    #[prost(oneof = "PointValue", tags = "4, 6")]
    value: Option<PointValue>,
    #[prost(message, repeated, tag = "7")]
    attributes: Vec<KeyValue>,
}

#[derive(Clone, PartialEq, Message)]
struct HistogramPoint {
    #[prost(fixed64, tag = "2")]
    start_time_unix_nano: u64,
    #[prost(fixed64, tag = "3")]
    time_unix_nano: u64,
    #[prost(fixed64, tag = "4")]
    count: u64,
    #[prost(double, optional, tag = "5")]
    sum: Option<f64>,
    #[prost(fixed64, repeated, tag = "6")]
    bucket_counts: Vec<u64>,
    #[prost(double, repeated, tag = "7")]
    explicit_bounds: Vec<f64>,
    #[prost(message, repeated, tag = "9")]
    attributes: Vec<KeyValue>,
}

/// `Gauge`, `Sum` or `Histogram`. Each has the first one, three or two of these fields, and a zero is not written.
#[derive(Clone, PartialEq, Message)]
struct Points {
    #[prost(bytes = "vec", repeated, tag = "1")]
    data_points: Vec<Vec<u8>>,
    #[prost(int32, tag = "2")]
    aggregation_temporality: i32,
    #[prost(bool, tag = "3")]
    is_monotonic: bool,
}

#[derive(Clone, PartialEq, Oneof)]
enum Data {
    #[prost(message, tag = "5")]
    Gauge(Points),
    #[prost(message, tag = "7")]
    Sum(Points),
    #[prost(message, tag = "9")]
    Histogram(Points),
}

#[derive(Clone, PartialEq, Message)]
struct Metric {
    #[prost(string, tag = "1")]
    name: String,
    #[prost(string, tag = "2")]
    description: String,
    #[prost(oneof = "Data", tags = "5, 7, 9")]
    data: Option<Data>,
}

/// The interval that OpenTelemetry's own variable asks for, if it does.
pub fn interval_from_environment() -> Result<Option<Duration>> {
    const NAME: &str = "OTEL_METRIC_EXPORT_INTERVAL";
    match variable(NAME).map(|text| text.parse::<u64>()) {
        None => Ok(None),
        Some(Ok(milliseconds)) => Ok(Some(Duration::from_millis(milliseconds))),
        Some(Err(_)) => Err(usage(format!("{NAME}: give milliseconds"))),
    }
}

pub struct MetricsEncoder {
    starts: Starts,
}

impl MetricsEncoder {
    pub fn starting_now() -> Self {
        Self { starts: Starts::new(now_ns()) }
    }

    fn metric(&mut self, family: &Family, series: &[Series], utc_ns: u64) -> Metric {
        let mut data_points = Vec::new();
        for series in series {
            let started_ns =
                if family.kind == Kind::Gauge { 0 } else { self.starts.of(&family.name, series) };
            data_points.push(encode_point(series, started_ns.min(utc_ns), utc_ns));
        }
        let points = Points { data_points, ..Points::default() };
        let data = match family.kind {
            Kind::Gauge => Data::Gauge(points),
            Kind::Counter => {
                Data::Sum(Points { aggregation_temporality: CUMULATIVE, is_monotonic: true, ..points })
            }
            Kind::Histogram => Data::Histogram(Points { aggregation_temporality: CUMULATIVE, ..points }),
        };
        Metric { name: family.name.clone(), description: family.help.clone(), data: Some(data) }
    }
}

impl Encoder for MetricsEncoder {
    fn encode(&mut self, node: &dyn Node, utc_ns: u64) -> Vec<Parcel> {
        let mut parcels: Vec<Parcel> = Vec::new();
        for family in node.metrics() {
            for series in family.series.chunks(POINTS_IN_A_PARCEL) {
                let bytes = encode_item(&self.metric(&family, series, utc_ns));
                let records = series.len() as u64;
                match parcels.last_mut().filter(|last| last.records < POINTS_IN_A_PARCEL as u64) {
                    Some(last) => {
                        last.bytes.extend(bytes);
                        last.records += records;
                    }
                    None => parcels.push(Parcel { bytes, records }),
                }
            }
        }
        self.starts.end_reading(utc_ns);
        parcels
    }
}

fn encode_point(series: &Series, start_time_unix_nano: u64, time_unix_nano: u64) -> Vec<u8> {
    let attributes = series.labels().map(|label| Field::text(&label.name, &label.value).into()).collect();
    match &series.value {
        Value::Number(number) => {
            let value = Some(point_value(*number));
            NumberPoint { start_time_unix_nano, time_unix_nano, value, attributes }.encode_to_vec()
        }
        Value::Distribution(distribution) => HistogramPoint {
            start_time_unix_nano,
            time_unix_nano,
            count: distribution.count,
            sum: Some(distribution.sum),
            bucket_counts: counts_between_bounds(distribution),
            explicit_bounds: distribution.buckets.iter().map(|bucket| bucket.bound).collect(),
            attributes,
        }
        .encode_to_vec(),
    }
}

fn point_value(number: Number) -> PointValue {
    match number {
        Number::Whole(whole) => {
            i64::try_from(whole).map_or(PointValue::Real(whole as f64), PointValue::Whole)
        }
        Number::Real(real) => PointValue::Real(real),
    }
}

/// Prometheus's buckets each include those before, and OTLP's do not.
fn counts_between_bounds(distribution: &Distribution) -> Vec<u64> {
    let mut below = 0;
    let running = distribution.buckets.iter().map(|bucket| bucket.at_most).chain([distribution.count]);
    running.map(|at_most| at_most.saturating_sub(std::mem::replace(&mut below, at_most))).collect()
}
