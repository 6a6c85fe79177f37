//! `--fluent`: begins and ends for Fluentd or Fluent Bit, by version 1 of the Forward protocol.
//!
//! A batch is one message in the protocol's Forward mode:
//!
//! ```text
//! ["traceback.event", [[time, record], [time, record]], {"size": 2, "chunk": "p8n9gmxTQVC8/nh2wlKKeQ=="}]
//! ```
//!
//! Each has a connection of its own. Events may be days apart, and a write to a connection that has died meanwhile
//! succeeds, so without acknowledgements it would be lost unseen.

use std::io::{self, ErrorKind, Read, Write};
use std::net::{Ipv6Addr, Shutdown, TcpStream, ToSocketAddrs};
use std::str::FromStr;
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use rmpv::Value;

use super::queue::{Backend, Batch, Outcome};
use super::record::{EventRecord, Field, Scalar};

const TAG: &str = "traceback.event";
const USUAL_PORT: u16 = 24224;
const TIMEOUT: Duration = Duration::from_secs(10);
/// With no acknowledgement to wait for, a server has this long to close the connection, or to object.
const TIME_TO_OBJECT: Duration = Duration::from_millis(200);
const MOST_REPLY_BYTES: u64 = 1024;
const MOST_REPLY_DEPTH: usize = 16;
/// MessagePack's extension type for the protocol's time with nanoseconds.
const EVENT_TIME: i8 = 0;

/// The value of `--fluent`. The name is looked up for each connection.
#[derive(Clone, Debug, PartialEq)]
pub struct Address {
    host: String,
    port: u16,
}

impl FromStr for Address {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        const ADVICE: &str = "write HOST:PORT, such as fluentd:24224 or [::1]:24224";
        let text = text.trim().trim_start_matches("tcp://");
        let (host, port) = match text.rsplit_once(':').filter(|_| !text.ends_with(']')) {
            Some((host, port)) => (host, port.parse().map_err(|_| ADVICE)?),
            None => (text, USUAL_PORT),
        };
        let in_brackets = host.strip_prefix('[').and_then(|rest| rest.strip_suffix(']'));
        let is_sound = match in_brackets {
            Some(address) => address.parse::<Ipv6Addr>().is_ok(),
            None => !host.is_empty() && host.chars().all(|c| c.is_ascii_alphanumeric() || "-._".contains(c)),
        };
        if !is_sound || port == 0 {
            return Err(ADVICE);
        }
        Ok(Self { host: in_brackets.unwrap_or(host).to_owned(), port })
    }
}

/// One `[time, record]`.
pub fn encode(record: &EventRecord) -> Vec<u8> {
    let mut fields = record.fields();
    fields
        .extend([Field::text("host", record.event.run().host()), Field::text("message", &record.message())]);
    record.add_labels(&mut fields);
    let pairs = fields.into_iter().map(|Field { key, value }| match value {
        Scalar::Text(text) => (key.into(), text.into()),
        Scalar::Whole(whole) => (key.into(), whole.into()),
        Scalar::Real(real) => (key.into(), real.into()),
    });
    let time = Duration::from_nanos(record.utc_ns());
    let time = [(time.as_secs() as u32).to_be_bytes(), time.subsec_nanos().to_be_bytes()].concat();
    let entry = Value::Array(vec![Value::Ext(EVENT_TIME, time), Value::Map(pairs.collect())]);
    let mut bytes = Vec::new();
    // Writing to a `Vec` cannot fail.
    let _ = rmpv::encode::write_value(&mut bytes, &entry);
    bytes
}

pub struct Forwarder {
    pub address: Address,
    pub wants_acknowledgements: bool,
}

impl Forwarder {
    fn connect(&self) -> io::Result<TcpStream> {
        let mut outcome = Err(io::Error::other("it has no address"));
        for address in (self.address.host.as_str(), self.address.port).to_socket_addrs()? {
            outcome = outcome.or_else(|_| TcpStream::connect_timeout(&address, TIMEOUT));
        }
        outcome
    }

    /// Sends `batch`, and returns what the server says, if it says anything.
    fn exchange(&self, batch: &Batch, chunk: Option<&str>) -> io::Result<Option<Value>> {
        let mut stream = self.connect()?;
        stream.set_write_timeout(Some(TIMEOUT))?;
        stream.set_read_timeout(Some(if chunk.is_some() { TIMEOUT } else { TIME_TO_OBJECT }))?;
        stream.write_all(&message(batch, chunk)?)?;
        if chunk.is_none() {
            stream.shutdown(Shutdown::Write)?;
        }
        match rmpv::decode::read_value_with_max_depth(&mut stream.take(MOST_REPLY_BYTES), MOST_REPLY_DEPTH) {
            Ok(reply) => Ok(Some(reply)),
            Err(error) if matches!(error.kind(), ErrorKind::UnexpectedEof | ErrorKind::WouldBlock) => {
                Ok(None)
            }
            Err(error) => Err(error.into()),
        }
    }
}

impl Backend for Forwarder {
    fn send(&mut self, batch: &Batch) -> Outcome {
        let Address { host, port } = &self.address;
        let server = format!("{host}, port {port}");
        let chunk = self.wants_acknowledgements.then(|| BASE64_STANDARD.encode(batch.id.to_be_bytes()));
        let refusal = |why| Outcome::Refused { lost: batch.records(), cause: format!("{server}, {why}") };
        match self.exchange(batch, chunk.as_deref()) {
            Err(error) => Outcome::try_again(format!("cannot reach {server}: {error}")),
            Ok(None) if chunk.is_none() => Outcome::Accepted,
            Ok(Some(reply))
                if chunk.is_some_and(|chunk| reply["ack"].as_slice() == Some(chunk.as_bytes())) =>
            {
                Outcome::Accepted
            }
            Ok(Some(reply)) if reply[0].as_str() == Some("HELO") => {
                refusal("wants a shared key, which is not supported; those records are dropped")
            }
            Ok(Some(reply)) if !reply.is_map() => {
                refusal("does not answer as a Forward input without TLS does; those records are dropped")
            }
            Ok(_) => Outcome::try_again(format!("{server}, did not acknowledge the records")),
        }
    }
}

fn message(batch: &Batch, chunk: Option<&str>) -> io::Result<Vec<u8>> {
    let mut options = vec![("size".into(), batch.records().into())];
    options.extend(chunk.map(|chunk| ("chunk".into(), chunk.into())));
    let mut bytes = Vec::new();
    rmp::encode::write_array_len(&mut bytes, 3)?;
    rmp::encode::write_str(&mut bytes, TAG)?;
    rmp::encode::write_array_len(&mut bytes, batch.parcels.len() as u32)?;
    bytes.extend(batch.bytes());
    rmpv::encode::write_value(&mut bytes, &Value::Map(options))?;
    Ok(bytes)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_address_is_read_as_people_write_it() {
        let read = |text: &str| text.parse::<Address>().ok().map(|it| format!("{} {}", it.host, it.port));
        let good =
            ["logs.svc:5", "tcp://10.0.0.1:5", "logs", "[::1]:5", "[::1]"].map(|text| read(text).unwrap());
        assert_eq!(good, ["logs.svc 5", "10.0.0.1 5", "logs 24224", "::1 5", "::1 24224"]);
        assert_eq!(
            ["", ":5", "::1", "logs:", "logs:0", "logs:70000", "http://logs:5"].map(read),
            [const { None }; 7]
        );
    }
}
