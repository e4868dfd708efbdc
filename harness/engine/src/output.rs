//! A server's result as something that any model API accepts, with a note wherever a part had to be left out.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::kept;

const MAX_TEXT_BYTES: usize = 1 << 20;
const MAX_IMAGE_BASE64_BYTES: usize = 5 << 20;
const MAX_IMAGE_PIXELS_A_SIDE: usize = 8000;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Output {
    pub blocks: Vec<Block>,
    pub is_error: bool,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Block {
    Text(String),
    Image {
        media_type: String,
        data: String,
    },
    /// Loads the deferred tool with this id.
    ToolReference(String),
}

impl Output {
    pub fn text(text: impl Into<String>) -> Self {
        Self { blocks: vec![Block::Text(text.into())], is_error: false }
    }

    pub fn error(text: impl Into<String>) -> Self {
        Self { is_error: true, ..Self::text(text) }
    }

    /// From the result of `tools/call`.
    pub fn of_tool(result: &Value) -> Self {
        let mut blocks: Vec<_> = items(&result["content"]).map(content).collect();
        if let Some(structured) = result.get("structuredContent").filter(|structured| !structured.is_null()) {
            let repeats = |block: &Value| {
                block["text"]
                    .as_str()
                    .is_some_and(|text| serde_json::from_str::<Value>(text).is_ok_and(|it| it == *structured))
            };
            if !items(&result["content"]).any(repeats) {
                let as_written = result["_meta"][kept::STRUCTURED_TEXT].as_str();
                blocks.push(as_written.map_or_else(|| text(&structured.to_string()), text));
            }
        }
        Self::of_blocks(blocks, result["isError"] == true)
    }

    /// From the result of `resources/read`.
    pub fn of_resource(result: &Value) -> Self {
        Self::of_blocks(items(&result["contents"]).map(resource).collect(), false)
    }

    /// From the result of `prompts/get`.
    pub fn of_prompt(result: &Value) -> Self {
        Self::of_blocks(items(&result["messages"]).map(|message| content(&message["content"])).collect(), false)
    }

    /// Model APIs refuse blank text.
    fn of_blocks(mut blocks: Vec<Block>, is_error: bool) -> Self {
        blocks.retain(|block| !matches!(block, Block::Text(text) if text.trim().is_empty()));
        if blocks.is_empty() {
            blocks.push(text("(no content)"));
        }
        Self { blocks, is_error }
    }

    pub fn to_text(&self) -> String {
        let parts = self.blocks.iter().map(|block| match block {
            Block::Text(text) | Block::ToolReference(text) => text.clone(),
            Block::Image { media_type, .. } => format!("[image: {media_type}]"),
        });
        parts.collect::<Vec<_>>().join("\n")
    }

    /// The `content` of a `tool_result` block in the Anthropic Messages API.
    pub fn to_anthropic(&self) -> Value {
        if self.is_error {
            return self.to_text().into();
        }
        let blocks = self.blocks.iter().map(|block| match block {
            Block::Text(text) => json!({ "type": "text", "text": text }),
            Block::Image { media_type, data } => {
                json!({ "type": "image", "source": { "type": "base64", "media_type": media_type, "data": data } })
            }
            Block::ToolReference(id) => json!({ "type": "tool_reference", "tool_name": id }),
        });
        blocks.collect()
    }
}

fn items(array: &Value) -> impl Iterator<Item = &Value> {
    array.as_array().into_iter().flatten()
}

fn member<'a>(block: &'a Value, key: &str) -> &'a str {
    block[key].as_str().unwrap_or("unknown")
}

fn content(block: &Value) -> Block {
    match (member(block, "type"), block["text"].as_str()) {
        ("text", Some(words)) => text(words),
        ("image", _) => image(&block["data"]).unwrap_or_else(|| omitted("image", block)),
        ("audio", _) => omitted("audio", block),
        ("resource", _) => resource(&block["resource"]),
        ("resource_link", _) => {
            text(&format!("[resource link: {} at {}]", member(block, "name"), member(block, "uri")))
        }
        (kind, _) => text(&format!("[a content block of type {kind} could not be read]")),
    }
}

fn resource(contents: &Value) -> Block {
    let uri = member(contents, "uri");
    match contents["text"].as_str() {
        Some(words) => text(&format!("[resource {uri}]\n{words}")),
        None => image(&contents["blob"]).unwrap_or_else(|| omitted(&format!("resource {uri}"), contents)),
    }
}

fn omitted(what: &str, block: &Value) -> Block {
    text(&format!("[{what} ({}) omitted: the model cannot take it]", member(block, "mimeType")))
}

/// Keeps both ends of an overlong text, and says so.
fn text(text: &str) -> Block {
    if text.len() <= MAX_TEXT_BYTES {
        return Block::Text(text.to_owned());
    }
    let head = text.floor_char_boundary(MAX_TEXT_BYTES / 2);
    let tail = text.ceil_char_boundary(text.len() - MAX_TEXT_BYTES / 2);
    Block::Text(format!(
        "{}\n[output truncated: {} bytes were cut here]\n{}",
        &text[..head],
        tail - head,
        &text[tail..]
    ))
}

/// The bytes decide the type, because one image that the API refuses would fail every later request too.
fn image(data: &Value) -> Option<Block> {
    let data = data.as_str().filter(|data| data.len() <= MAX_IMAGE_BASE64_BYTES)?;
    let bytes = BASE64_STANDARD.decode(data).ok()?;
    if imagesize::blob_size(&bytes).is_ok_and(|size| size.width.max(size.height) > MAX_IMAGE_PIXELS_A_SIDE) {
        return None;
    }
    let media_type = match bytes.as_slice() {
        [0x89, b'P', b'N', b'G', ..] => "image/png",
        [0xff, 0xd8, 0xff, ..] => "image/jpeg",
        [b'G', b'I', b'F', b'8', ..] => "image/gif",
        [b'R', b'I', b'F', b'F', _, _, _, _, b'W', b'E', b'B', b'P', ..] => "image/webp",
        _ => return None,
    };
    Some(Block::Image { media_type: media_type.to_owned(), data: data.to_owned() })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn structured_content_is_passed_on_once() {
        let with_text = |text| {
            Output::of_tool(&json!({ "content": [{ "type": "text", "text": text }], "structuredContent": { "n": 1 } }))
        };
        assert_eq!(with_text("summary").to_text(), "summary\n{\"n\":1}");
        assert_eq!(with_text("{ \"n\": 1 }").to_text(), "{ \"n\": 1 }");
    }

    #[test]
    fn an_image_is_relabelled_or_replaced() {
        let labelled_png = |bytes: &[u8]| {
            let block = json!({ "type": "image", "mimeType": "image/png", "data": BASE64_STANDARD.encode(bytes) });
            Output::of_tool(&json!({ "content": [block] })).to_text()
        };
        assert_eq!(labelled_png(b"\xff\xd8\xff\xe0"), "[image: image/jpeg]");
        assert_eq!(labelled_png(b"<svg/>"), "[image (image/png) omitted: the model cannot take it]");
    }

    #[test]
    fn an_overlong_text_keeps_its_ends_and_says_what_was_cut() {
        let Block::Text(kept) = text(&format!("start{}end", "é".repeat(MAX_TEXT_BYTES))) else {
            panic!("text stays text")
        };
        assert!(kept.starts_with("start") && kept.ends_with("end") && kept.contains("truncated"));
        assert!(kept.len() < MAX_TEXT_BYTES + 100);
    }
}
