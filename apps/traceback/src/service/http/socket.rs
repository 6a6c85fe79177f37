//! TCP and Unix sockets behind one type, for the server to listen on and the client to connect to.

use std::fmt;
use std::fs::Permissions;
use std::io::{self, Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream, ToSocketAddrs};
use std::os::fd::OwnedFd;
use std::os::unix::fs::{FileTypeExt, PermissionsExt};
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::time::{Duration, Instant};

use rustix::net::sockopt::{Timeout, set_socket_timeout};
use rustix::net::{AddressFamily, RecvFlags, SendFlags, SocketAddrUnix, SocketFlags, SocketType};

/// Only the owner and the group may connect to a Unix socket.
const UNIX_SOCKET_MODE: u32 = 0o660;
/// So many connections may wait to be accepted. A short queue would turn clients away whenever a crowd comes.
const BACKLOG: i32 = 4096;
/// A timeout of zero would mean no timeout at all.
const SHORTEST_TIMEOUT: Duration = Duration::from_millis(1);

/// Where a recorder listens.
#[derive(Clone, Debug)]
pub enum Address {
    Tcp(SocketAddr),
    Unix(PathBuf),
}

impl FromStr for Address {
    type Err = &'static str;

    /// Takes `unix:PATH`, an absolute path, `HOST:PORT` or `http://HOST:PORT/`.
    fn from_str(text: &str) -> Result<Self, Self::Err> {
        if let Some(path) = text.strip_prefix("unix:") {
            return Ok(Self::Unix(path.into()));
        }
        if text.starts_with('/') {
            return Ok(Self::Unix(text.into()));
        }
        let host_and_port = text.trim_start_matches("http://").trim_end_matches('/');
        let first = host_and_port.to_socket_addrs().ok().and_then(|mut found| found.next());
        first.map(Self::Tcp).ok_or("write an address such as 127.0.0.1:9464, or unix:PATH")
    }
}

impl fmt::Display for Address {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Tcp(address) => address.fmt(out),
            Self::Unix(path) => write!(out, "unix:{}", path.display()),
        }
    }
}

/// A socket that is ready to accept connections.
pub struct Listener {
    pub socket: OwnedFd,
    /// Where it listens. If port 0 was asked for, this has the port that the system chose.
    pub address: Address,
}

impl Address {
    pub fn listen(&self) -> io::Result<Listener> {
        match self {
            Self::Tcp(address) => {
                let listener = TcpListener::bind(address)?;
                rustix::net::listen(&listener, BACKLOG)?;
                let address = Self::Tcp(listener.local_addr()?);
                Ok(Listener { socket: listener.into(), address })
            }
            Self::Unix(path) => Ok(Listener { socket: listen_on_path(path)?, address: self.clone() }),
        }
    }

    /// Connects, and then allows the whole exchange as long again.
    pub fn connect(&self, patience: Duration) -> io::Result<Connection> {
        let socket = match self {
            Self::Tcp(address) => TcpStream::connect_timeout(address, patience)?.into(),
            Self::Unix(path) => connect_to_path(path, patience)?,
        };
        Ok(Connection { socket, deadline: Instant::now() + patience })
    }
}

/// A recorder that is stopped accepts nobody, and once its queue is full, connecting would wait for ever.
fn connect_to_path(path: &Path, patience: Duration) -> io::Result<OwnedFd> {
    let socket =
        rustix::net::socket_with(AddressFamily::UNIX, SocketType::STREAM, SocketFlags::CLOEXEC, None)?;
    set_socket_timeout(&socket, Timeout::Send, Some(patience.max(SHORTEST_TIMEOUT)))?;
    rustix::net::connect(&socket, &SocketAddrUnix::new(path)?)?;
    Ok(socket)
}

fn listen_on_path(path: &Path) -> io::Result<OwnedFd> {
    if is_stale_socket(path) {
        std::fs::remove_file(path)?;
    }
    let socket =
        rustix::net::socket_with(AddressFamily::UNIX, SocketType::STREAM, SocketFlags::CLOEXEC, None)?;
    rustix::net::bind(&socket, &SocketAddrUnix::new(path)?)?;
    // The file's mode is the only check on a local peer, so it is set before anyone can connect.
    std::fs::set_permissions(path, Permissions::from_mode(UNIX_SOCKET_MODE))?;
    rustix::net::listen(&socket, BACKLOG)?;
    Ok(socket)
}

/// Whether `path` is a socket that nothing listens on, such as a killed recorder leaves.
fn is_stale_socket(path: &Path) -> bool {
    let is_socket = path.symlink_metadata().is_ok_and(|file| file.file_type().is_socket());
    is_socket
        && UnixStream::connect(path).is_err_and(|error| error.kind() == io::ErrorKind::ConnectionRefused)
}

/// A client's socket, on which every read and write fails once the deadline has passed.
pub struct Connection {
    socket: OwnedFd,
    deadline: Instant,
}

impl Connection {
    /// Moves the deadline to so long from now.
    pub fn allow(&mut self, patience: Duration) {
        self.deadline = Instant::now() + patience;
    }

    /// Makes the next call in that direction give up at the deadline.
    fn set_timeout(&self, direction: Timeout) -> io::Result<()> {
        let left = self.deadline.checked_duration_since(Instant::now()).ok_or(io::ErrorKind::TimedOut)?;
        Ok(set_socket_timeout(&self.socket, direction, Some(left.max(SHORTEST_TIMEOUT)))?)
    }
}

impl Read for Connection {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.set_timeout(Timeout::Recv)?;
        let (received, _untruncated) =
            rustix::io::retry_on_intr(|| rustix::net::recv(&self.socket, &mut *buffer, RecvFlags::empty()))?;
        Ok(received)
    }
}

impl Write for Connection {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.set_timeout(Timeout::Send)?;
        Ok(rustix::net::send(&self.socket, bytes, SendFlags::NOSIGNAL)?)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
