//! Where a model is, and how its stream of events is read.

use std::path::PathBuf;

use futures::{Stream, StreamExt, TryStreamExt};
use serde::de::DeserializeOwned;
use serde_json::Value;
use sse_stream::SseStream;
use url::Url;

use super::types::ModelError;
use crate::failure::{Failure, root_cause};
use crate::json::Json;
use crate::net;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Model {
    pub api: Api,
    pub base_url: String,
    pub name: String,
    pub key: String,
    pub extra_roots: Option<PathBuf>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Api {
    /// Anthropic Messages, at `<base>/v1/messages`.
    Anthropic,
    /// OpenAI Responses, at `<base>/responses`, with a namespace for each server and one for the host's own tools.
    Responses { builtin_namespace: &'static str },
}

impl Model {
    pub(super) fn post(&self, path: &str) -> Result<reqwest::RequestBuilder, Failure> {
        let url =
            Url::parse(&format!("{}{path}", self.base_url.trim_end_matches('/'))).map_err(|_| Failure::InvalidUrl)?;
        Ok(net::client(&url, self.extra_roots.as_deref())?.post(url))
    }
}

pub(super) async fn events<E: DeserializeOwned>(
    request: reqwest::RequestBuilder,
) -> Result<impl Stream<Item = Result<E, ModelError>> + Unpin, Failure> {
    let response = net::successful(request.send().await?).await?;
    Ok(SseStream::from_bytes_stream(response.bytes_stream())
        .map_err(|error| ModelError::Unreadable(root_cause(&error)))
        .try_filter_map(|event| std::future::ready(Ok(event.data)))
        .map(|data| serde_json::from_str(&data?).map_err(|error| ModelError::Unreadable(error.to_string()))))
}

pub(super) fn cut_short() -> ModelError {
    ModelError::Unreadable("the stream ended early".to_owned())
}

/// Arguments that are not JSON stay text, for the turn to report back to the model.
pub(super) fn arguments(text: &str) -> Value {
    if text.is_empty() { Json::new().into() } else { serde_json::from_str(text).unwrap_or_else(|_| text.into()) }
}
