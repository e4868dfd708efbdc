//! The transports, all behind one [`channel::Channel`].

pub mod channel;
pub mod child;
mod content_length;
pub mod endpoint;
pub mod http;
mod repair;
mod retry;
pub mod sse;
pub mod websocket;
mod whole_lists;
