//! Tables that are checked as they are read, so that an error points at the table.

use std::borrow::Cow;
use std::fmt;
use std::marker::PhantomData;
use std::ops::Deref;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::de::value::{MapAccessDeserializer, MapDeserializer};
use serde::de::{Deserialize, Deserializer, Error, MapAccess, Visitor};

pub trait Validate {
    /// The key that a bare string stands for, if the table may be written so.
    const SHORT: Option<&'static str> = None;

    fn check(&self) -> Result<(), String> {
        Ok(())
    }
}

#[derive(Clone, Debug, Default)]
pub struct Validated<T>(pub T);

impl<T> Deref for Validated<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}

impl<'de, T: Validate + Deserialize<'de>> Deserialize<'de> for Validated<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(ValidatingVisitor(PhantomData))
    }
}

struct ValidatingVisitor<T>(PhantomData<T>);

impl<'de, T: Validate + Deserialize<'de>> Visitor<'de> for ValidatingVisitor<T> {
    type Value = Validated<T>;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(if T::SHORT.is_some() { "a string or a table" } else { "a table" })
    }

    fn visit_str<E: Error>(self, text: &str) -> Result<Self::Value, E> {
        match T::SHORT {
            Some(key) => self.visit_map(MapDeserializer::new([(key, text)].into_iter())),
            None => Err(E::invalid_type(serde::de::Unexpected::Str(text), &self)),
        }
    }

    fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<Self::Value, A::Error> {
        let table = T::deserialize(MapAccessDeserializer::new(map))?;
        table.check().map_err(A::Error::custom)?;
        Ok(Validated(table))
    }
}

impl<T: Validate + JsonSchema> JsonSchema for Validated<T> {
    fn inline_schema() -> bool {
        true
    }

    fn schema_name() -> Cow<'static, str> {
        T::schema_name()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        let table = generator.subschema_for::<T>();
        if T::SHORT.is_some() { json_schema!({ "anyOf": [{ "type": "string" }, table] }) } else { table }
    }
}
