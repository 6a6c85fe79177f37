//! Stands in for a recorder on another host: it tells the time at once, and sends a window after a delay.

use std::io::{self, BufRead, BufReader, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use serde_json::json;
use traceback_engine::now_ns;

pub struct Mock {
    pub address: SocketAddr,
}

impl Mock {
    /// It serves until the process ends.
    pub fn start(host: String, delay: Duration, window: Arc<[u8]>) -> Result<Self> {
        let listener = TcpListener::bind("127.0.0.1:0")?;
        let address = listener.local_addr()?;
        std::thread::spawn(move || {
            for client in listener.incoming().flatten() {
                // The client reports whatever goes wrong.
                let _ = serve(client, &host, delay, &window);
            }
        });
        Ok(Self { address })
    }
}

fn serve(mut client: TcpStream, host: &str, delay: Duration, window: &[u8]) -> io::Result<()> {
    let lines = BufReader::new(&client).lines().map_while(Result::ok);
    let head: Vec<String> = lines.take_while(|line| !line.is_empty()).collect();
    if head.first().is_some_and(|line| line.contains("/time")) {
        let answer = format!("HTTP/1.0 200 OK\r\n\r\n{}", json!({"host": host, "utc_ns": now_ns()}));
        return client.write_all(answer.as_bytes());
    }
    std::thread::sleep(delay);
    client.write_all(b"HTTP/1.0 200 OK\r\n\r\n")?;
    client.write_all(window)
}
