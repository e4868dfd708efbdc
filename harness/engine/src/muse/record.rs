//! What is saved of a session, so that it can be resumed.

use std::path::PathBuf;

use uuid::Uuid;

use super::environment::Environment;
use super::error::Error;
use crate::files::{FileError, read_json, read_text};
use crate::sandbox::NewFile;
use crate::turn::Conversation;

/// Holds the id of the session that was saved last.
const LATEST: &str = "latest";

pub struct Record {
    pub id: Uuid,
    pub conversation: Conversation,
}

impl Record {
    pub fn new(id: Option<Uuid>) -> Self {
        Self { id: id.unwrap_or_else(Uuid::new_v4), conversation: Conversation::default() }
    }

    pub fn load(id: Uuid, environment: &Environment) -> Result<Option<Self>, FileError> {
        Ok(read_json(&path(&format!("{id}.json"), environment))?.map(|conversation| Self { id, conversation }))
    }

    /// The session of this id, or else the one saved last.
    pub fn resume(id: Option<Uuid>, environment: &Environment) -> Result<Self, Error> {
        let id = match id {
            Some(id) => id,
            None => (read_text(&path(LATEST, environment))?.and_then(|id| id.parse().ok()))
                .ok_or_else(|| Error::Failed("there is no saved session".to_owned()))?,
        };
        Self::load(id, environment)?.ok_or_else(|| Error::Failed(format!("there is no saved session {id}")))
    }

    pub fn save(&self, environment: &Environment) -> Result<(), FileError> {
        let text = serde_json::to_vec(&self.conversation).expect("a conversation is plain data");
        environment.sandbox.write(&path(&format!("{}.json", self.id), environment), NewFile::Private, text)?;
        environment.sandbox.write(&path(LATEST, environment), NewFile::Private, self.id.to_string())
    }
}

fn path(name: &str, environment: &Environment) -> PathBuf {
    environment.places.data_dir.join("sessions").join(name)
}
