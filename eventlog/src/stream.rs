//! Stores that are not regular files, and so are never renamed, mapped or rotated.

use std::fs::File;
use std::io::{self, Write};
use std::path::PathBuf;

use crate::Store;

/// Writes everything to one place, such as standard output.
pub struct Stream<W> {
    out: W,
    begun: bool,
    /// How much of a refused chunk did go out, and cannot be taken back.
    sent: usize,
}

impl<W: Write> Stream<W> {
    /// Nothing is written yet.
    pub fn new(out: W) -> Self {
        Self { out, begun: false, sent: 0 }
    }

    fn send(&mut self, parts: &[&[u8]]) -> io::Result<()> {
        let mut start = 0;
        for part in parts {
            while self.sent < start + part.len() {
                match self.out.write(&part[self.sent - start..]) {
                    Ok(0) => return Err(io::ErrorKind::WriteZero.into()),
                    Ok(count) => self.sent += count,
                    Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                    Err(error) => return Err(error),
                }
            }
            start += part.len();
        }
        self.sent = 0;
        Ok(())
    }
}

impl<W: Write + Send> Store for Stream<W> {
    fn append(&mut self, parts: &[&[u8]], preamble: &dyn Fn() -> Vec<u8>) -> io::Result<()> {
        if !self.begun {
            self.send(&[&preamble()])?;
            self.begun = true;
        }
        self.send(parts)
    }

    fn close(&mut self) -> io::Result<()> {
        self.out.flush()
    }
}

/// A FIFO or a device. It is opened by the first write, since opening a FIFO waits for a reader.
pub struct Pipe {
    path: PathBuf,
    stream: Option<Stream<File>>,
}

impl Pipe {
    /// Nothing is opened yet.
    pub fn new(path: PathBuf) -> Self {
        Self { path, stream: None }
    }
}

impl Store for Pipe {
    fn append(&mut self, parts: &[&[u8]], preamble: &dyn Fn() -> Vec<u8>) -> io::Result<()> {
        let stream = match &mut self.stream {
            Some(stream) => stream,
            none => none.insert(Stream::new(File::options().append(true).open(&self.path)?)),
        };
        // The next reader gets a header of its own.
        stream.append(parts, preamble).inspect_err(|error| {
            if error.kind() == io::ErrorKind::BrokenPipe {
                self.stream = None;
            }
        })
    }

    fn close(&mut self) -> io::Result<()> {
        Ok(())
    }
}
