//! The tasks that the host runs for one server, as 2025-11-25 has them. rmcp has only those of the later extension.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, SystemTime};

use chrono::{DateTime, SecondsFormat};
use indexmap::IndexMap;
use rmcp::model::ErrorData;
use serde_json::{Value, json};
use tokio::sync::watch;
use uuid::Uuid;

pub(super) const RELATED_TASK: &str = "io.modelcontextprotocol/related-task";
const MAX_TASKS: usize = 64;
const MAX_TTL: Duration = Duration::from_secs(3600);
const POLL_INTERVAL_MS: u64 = 100;

type Outcome = Result<Value, ErrorData>;

#[derive(Debug, Clone, Default)]
pub(super) struct ServedTasks(Arc<Mutex<IndexMap<String, watch::Sender<Task>>>>);

#[derive(Debug)]
struct Task {
    id: String,
    created: SystemTime,
    updated: SystemTime,
    ttl: Duration,
    state: State,
}

#[derive(Debug)]
enum State {
    Working,
    Done(Outcome),
    Cancelled,
}

impl ServedTasks {
    /// Runs `work` in the background. `asked` is the request's `task` member.
    pub(super) fn begin(&self, asked: &Value, work: impl Future<Output = Outcome> + Send + 'static) -> Outcome {
        let mut tasks = self.unexpired();
        if tasks.len() >= MAX_TASKS {
            return Err(ErrorData::internal_error(format!("a server may have at most {MAX_TASKS} tasks"), None));
        }
        let (id, now) = (Uuid::new_v4().to_string(), SystemTime::now());
        let ttl = asked["ttl"].as_u64().map_or(MAX_TTL, |ms| Duration::from_millis(ms).min(MAX_TTL));
        let task = watch::Sender::new(Task { id: id.clone(), created: now, updated: now, ttl, state: State::Working });
        let created = json!({ "task": task.borrow().describe() });
        tasks.insert(id, task.clone());
        tokio::spawn(async move {
            tokio::select! {
                outcome = work => drop(end(&task, State::Done(outcome))),
                () = ended(&task) => {}
            }
        });
        Ok(created)
    }

    pub(super) fn get(&self, params: &Value) -> Outcome {
        Ok(self.named(params)?.borrow().describe())
    }

    pub(super) async fn result(&self, params: &Value) -> Outcome {
        let task = self.named(params)?;
        ended(&task).await;
        let Task { id, state: State::Done(outcome), .. } = &*task.borrow() else {
            return Err(ErrorData::internal_error("the task was cancelled", None));
        };
        let mut result = outcome.clone()?;
        result["_meta"] = json!({ RELATED_TASK: { "taskId": id } });
        Ok(result)
    }

    pub(super) fn cancel(&self, params: &Value) -> Outcome {
        if !end(&self.named(params)?, State::Cancelled) {
            return Err(ErrorData::invalid_params("the task has ended", None));
        }
        self.get(params)
    }

    /// There are so few that they fit on one page.
    pub(super) fn list(&self, params: &Value) -> Outcome {
        if params.get("cursor").is_some() {
            return Err(ErrorData::invalid_params("there is no such cursor", None));
        }
        Ok(json!({ "tasks": Value::from_iter(self.unexpired().values().map(|task| task.borrow().describe())) }))
    }

    fn named(&self, params: &Value) -> Result<watch::Sender<Task>, ErrorData> {
        let task = params["taskId"].as_str().and_then(|id| self.unexpired().get(id).cloned());
        task.ok_or_else(|| ErrorData::invalid_params("there is no such task", None))
    }

    fn unexpired(&self) -> MutexGuard<'_, IndexMap<String, watch::Sender<Task>>> {
        let mut tasks = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        for (_, expired) in tasks.extract_if(.., |_, task| task.borrow().has_expired()) {
            end(&expired, State::Cancelled);
        }
        tasks
    }
}

/// Returns false, and changes nothing, if the task has ended before.
fn end(task: &watch::Sender<Task>, state: State) -> bool {
    task.send_if_modified(|task| {
        let is_working = matches!(task.state, State::Working);
        if is_working {
            (task.state, task.updated) = (state, SystemTime::now());
        }
        is_working
    })
}

async fn ended(task: &watch::Sender<Task>) {
    let _ = task.subscribe().wait_for(|task| !matches!(task.state, State::Working)).await;
}

impl Task {
    fn has_expired(&self) -> bool {
        self.created.elapsed().is_ok_and(|age| age > self.ttl)
    }

    fn describe(&self) -> Value {
        let (status, message) = match &self.state {
            State::Working => ("working", None),
            State::Done(Ok(_)) => ("completed", None),
            State::Done(Err(error)) => ("failed", Some(&error.message)),
            State::Cancelled => ("cancelled", None),
        };
        let mut task = json!({
            "taskId": self.id,
            "status": status,
            "createdAt": timestamp(self.created),
            "lastUpdatedAt": timestamp(self.updated),
            "ttl": self.ttl.as_millis(),
            "pollInterval": POLL_INTERVAL_MS,
        });
        if let Some(message) = message {
            task["statusMessage"] = message.as_ref().into();
        }
        task
    }
}

fn timestamp(time: SystemTime) -> String {
    let since_epoch = time.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default();
    (DateTime::UNIX_EPOCH + since_epoch).to_rfc3339_opts(SecondsFormat::Millis, true)
}
