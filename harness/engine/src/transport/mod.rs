//! The transports, all behind one [`channel::Channel`].

pub mod channel;
pub mod child;
mod content_length;
pub mod endpoint;
mod event_stream;
pub mod http;
mod keeping;
mod post;
mod repair;
mod retry;
pub mod sse;
pub mod websocket;
