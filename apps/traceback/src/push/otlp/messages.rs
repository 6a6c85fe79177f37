//! The messages that OTLP's logs and metrics share, with the protocol's field numbers.
//!
//! A request for either has the same three envelopes around its items: the request, the resource and the scope.

use std::collections::BTreeMap;

use prost::{Message, Oneof};

use crate::push::record::{Field, Scalar};

#[derive(Clone, PartialEq, Oneof)]
enum Value {
    #[prost(string, tag = "1")]
    Text(String),
    #[prost(int64, tag = "3")]
    Whole(i64),
    #[prost(double, tag = "4")]
    Real(f64),
}

#[derive(Clone, PartialEq, Message)]
pub struct AnyValue {
    #[prost(oneof = "Value", tags = "1, 3, 4")]
    value: Option<Value>,
}

#[derive(Clone, PartialEq, Message)]
pub struct KeyValue {
    #[prost(string, tag = "1")]
    key: String,
    #[prost(message, optional, tag = "2")]
    value: Option<AnyValue>,
}

#[derive(Clone, PartialEq, Message)]
struct Scope {
    #[prost(string, tag = "1")]
    name: String,
    #[prost(string, tag = "2")]
    version: String,
}

/// The first field of `ScopeLogs` and of `ScopeMetrics`.
#[derive(Clone, PartialEq, Message)]
struct ScopeHead {
    #[prost(message, optional, tag = "1")]
    scope: Option<Scope>,
}

/// Their second field. Encoded messages that follow each other make one, so each parcel is one of these.
#[derive(Clone, PartialEq, Message)]
struct ScopeItems {
    #[prost(bytes = "vec", repeated, tag = "2")]
    items: Vec<Vec<u8>>,
}

#[derive(Clone, PartialEq, Message)]
struct Resource {
    #[prost(message, repeated, tag = "1")]
    attributes: Vec<KeyValue>,
}

/// `ResourceLogs` or `ResourceMetrics`.
#[derive(Clone, PartialEq, Message)]
struct OfResource {
    #[prost(message, optional, tag = "1")]
    resource: Option<Resource>,
    #[prost(bytes = "vec", tag = "2")]
    of_scope: Vec<u8>,
}

#[derive(Clone, PartialEq, Message)]
struct ExportRequest {
    #[prost(message, optional, tag = "1")]
    of_resource: Option<OfResource>,
}

#[derive(Clone, PartialEq, Message)]
pub struct PartialSuccess {
    /// Log records, or data points.
    #[prost(int64, tag = "1")]
    pub rejected: i64,
    #[prost(string, tag = "2")]
    pub error_message: String,
}

#[derive(Clone, PartialEq, Message)]
struct ExportResponse {
    #[prost(message, optional, tag = "1")]
    partial_success: Option<PartialSuccess>,
}

impl From<Scalar> for AnyValue {
    fn from(scalar: Scalar) -> Self {
        let value = match scalar {
            Scalar::Text(text) => Value::Text(text),
            Scalar::Whole(whole) => Value::Whole(whole),
            Scalar::Real(real) => Value::Real(real),
        };
        Self { value: Some(value) }
    }
}

impl From<Field> for KeyValue {
    fn from(Field { key, value }: Field) -> Self {
        Self { key, value: Some(value.into()) }
    }
}

/// A log record or a metric, in the form that [`Origin::request`] takes any number of.
pub fn encode_item(item: &impl Message) -> Vec<u8> {
    ScopeItems { items: vec![item.encode_to_vec()] }.encode_to_vec()
}

/// Who is sending.
pub struct Origin(Resource);

impl Origin {
    pub fn new(attributes: &BTreeMap<String, String>) -> Self {
        Self(Resource {
            attributes: attributes.iter().map(|(key, value)| Field::text(key, value).into()).collect(),
        })
    }

    /// The body of a request that carries `items`.
    pub fn request(&self, items: Vec<u8>) -> Vec<u8> {
        let scope = Scope { name: "traceback".to_owned(), version: env!("CARGO_PKG_VERSION").to_owned() };
        let of_scope = [ScopeHead { scope: Some(scope) }.encode_to_vec(), items].concat();
        ExportRequest { of_resource: Some(OfResource { resource: Some(self.0.clone()), of_scope }) }
            .encode_to_vec()
    }
}

/// What the body of a successful response says was rejected. One that cannot be decoded rejects nothing.
pub fn decode_partial_success(body: &[u8]) -> PartialSuccess {
    let response = ExportResponse::decode(body).unwrap_or_default();
    response.partial_success.unwrap_or_default()
}
