//! What real providers refuse, by their documentation.

use std::collections::BTreeSet;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::Value;

use super::prompt::{Media, Part, Prompt};
use crate::event::{Api, OfferedTool, Route};
use crate::util::ensure;

const GEMINI_IMAGES: [&str; 5] = ["image/png", "image/jpeg", "image/webp", "image/heic", "image/heif"];

/// The image types that the other providers take, and how each begins.
const IMAGES: [(&str, &[u8]); 4] =
    [("image/png", b"\x89PNG"), ("image/jpeg", b"\xff\xd8\xff"), ("image/gif", b"GIF8"), ("image/webp", b"RIFF")];

pub fn check(api: Api, prompt: &Prompt) -> Result<(), String> {
    for (tool, refusal) in prompt.tools.iter().zip(tool_refusals(api, &prompt.tools)) {
        refusal.map_or(Ok(()), |problem| Err(format!("tool `{}`: {problem}", tool.name)))?;
    }
    ensure(!prompt.parts.iter().any(Part::has_unconverted), "a block has a type that this API does not have")?;
    prompt.parts.iter().flat_map(Part::media).try_for_each(|media| check_image(api, media))
}

/// For each tool of one request, why a provider would refuse it, if it would.
pub fn tool_refusals(api: Api, tools: &[OfferedTool]) -> impl Iterator<Item = Option<String>> {
    let mut names = BTreeSet::new();
    tools.iter().map(move |tool| {
        // To the provider, a function for code is only text.
        if tool.route == Route::Code {
            return None;
        }
        let unique = ensure(names.insert((&tool.namespace, &tool.name)), "the name is not unique");
        unique.and_then(|()| check_name(api, tool)).and_then(|()| check_schema(api, &tool.schema)).err()
    })
}

fn check_name(api: Api, tool: &OfferedTool) -> Result<(), String> {
    let own = tool.own_name();
    let punctuation = if api == Api::Gemini { "_-.:" } else { "_-" };
    let longest = if api == Api::Chat { 64 } else { 128 };
    ensure((1..=longest).contains(&own.len()), &format!("a name has 1 to {longest} characters"))?;
    let starts_well = api != Api::Gemini || own.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_');
    ensure(starts_well, "a name starts with a letter or `_`")?;
    let legal = tool.name.chars().all(|c| c.is_ascii_alphanumeric() || punctuation.contains(c));
    ensure(legal, &format!("a name holds only letters, digits and `{punctuation}`"))
}

fn check_schema(api: Api, schema: &Value) -> Result<(), String> {
    if schema.is_null() || api == Api::Gemini {
        return Ok(());
    }
    ensure(schema["type"] == "object", "the schema's type must be `object`")?;
    let of_openai: &[&str] = if api == Api::Anthropic { &[] } else { &["enum", "not"] };
    let refused = ["anyOf", "oneOf", "allOf"].iter().chain(of_openai).find(|keyword| schema.get(keyword).is_some());
    refused.map_or(Ok(()), |keyword| Err(format!("the schema must not have {keyword} at the top level")))
}

fn check_image(api: Api, media: &Media) -> Result<(), String> {
    let Some(data) = media.data.as_ref().filter(|_| media.kind.starts_with("image/")) else { return Ok(()) };
    let unsupported = format!("the image type {} is not supported", media.kind);
    if api == Api::Gemini {
        return ensure(GEMINI_IMAGES.contains(&media.kind.as_str()), &unsupported);
    }
    let known = IMAGES.iter().find(|(kind, _)| *kind == media.kind);
    let (kind, magic) = known.ok_or(unsupported)?;
    // Only Anthropic is known to compare the bytes with the stated type, and to limit an image's sides.
    if api != Api::Anthropic {
        return Ok(());
    }
    let bytes = BASE64_STANDARD.decode(data).unwrap_or_default();
    ensure(bytes.starts_with(magic), &format!("the image is not {kind}"))?;
    let is_too_large = imagesize::blob_size(&bytes).is_ok_and(|size| size.width.max(size.height) > 8000);
    ensure(!is_too_large, "a side of the image is longer than 8000 pixels")
}
