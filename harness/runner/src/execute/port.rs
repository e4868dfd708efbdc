//! Loopback ports for one case.

use std::io;
use std::net::{Ipv4Addr, TcpListener};
use std::sync::atomic::{AtomicU32, Ordering};

use hostcheck_mocks::Listener;
use tokio::net::TcpSocket;

use crate::plan::PortUse;

/// Below the range that the system hands out, so that no mock or outgoing connection takes one meanwhile.
const FREE_PORTS: std::ops::Range<u32> = 20_000..30_000;

pub struct Port {
    pub number: u16,
    /// Until a mock takes it.
    pub listener: Option<Listener>,
    _reserved: Option<TcpSocket>,
}

impl Port {
    pub fn bind(purpose: &PortUse) -> io::Result<Self> {
        match purpose {
            PortUse::Mock(_) | PortUse::MockOverTls(_) | PortUse::Model => Self::listening(),
            PortUse::Closed => Self::closed(),
            PortUse::Free(_) => Self::free(),
        }
    }

    fn listening() -> io::Result<Self> {
        let listener = Listener::bind()?;
        Ok(Self { number: listener.port(), listener: Some(listener), _reserved: None })
    }

    /// Bound and not listening: it refuses connections, and nothing else can take it.
    fn closed() -> io::Result<Self> {
        let socket = TcpSocket::new_v4()?;
        socket.bind((Ipv4Addr::LOCALHOST, 0).into())?;
        Ok(Self { number: socket.local_addr()?.port(), listener: None, _reserved: Some(socket) })
    }

    /// One that the host may listen on.
    fn free() -> io::Result<Self> {
        static NEXT: AtomicU32 = AtomicU32::new(0);
        // Runs that share a network start at different places.
        let start = std::process::id().wrapping_mul(997);
        for _ in FREE_PORTS {
            let offset = start.wrapping_add(NEXT.fetch_add(1, Ordering::Relaxed)) % FREE_PORTS.len() as u32;
            let number = (FREE_PORTS.start + offset) as u16;
            if TcpListener::bind((Ipv4Addr::LOCALHOST, number)).is_ok() {
                return Ok(Self { number, listener: None, _reserved: None });
            }
        }
        Err(io::ErrorKind::AddrInUse.into())
    }
}
