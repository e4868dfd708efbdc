//! One server's life: connecting, following its changes, reconnecting, and stopping.

use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use serde_json::Value;
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

use super::call::{CALL_TOOL, Call};
use super::client_session::ClientSession;
use super::connect::Connection;
use super::deadline::within;
use super::snapshot::{CallError, List, ServerSnapshot, Status};
use crate::failure::Failure;
use crate::lifetime::{self, Tasks};
use crate::spec::ServerSpec;

/// rmcp adds budgets to the time of day, which a larger one could overflow.
const FOR_EVER: Duration = Duration::from_secs(u32::MAX as u64);
/// The pause before a list is fetched that changed again while it was being fetched.
const RELIST_PAUSE: Duration = Duration::from_millis(200);

#[derive(Debug)]
pub(super) struct Supervisor {
    spec: ServerSpec,
    state: watch::Sender<State>,
    /// Ends the task that runs the present connection, which from then on leaves `state` alone.
    stop: Mutex<CancellationToken>,
    tasks: Tasks,
}

#[derive(Debug)]
struct State {
    server: Arc<ServerSnapshot>,
    /// Present while the status is `Connected`.
    session: Option<ClientSession>,
}

impl Supervisor {
    pub(super) fn start(mut spec: ServerSpec) -> Arc<Self> {
        spec.budgets.startup = spec.budgets.startup.min(FOR_EVER);
        spec.budgets.idle = spec.budgets.idle.map(|idle| idle.min(FOR_EVER));
        let state = State { server: Arc::new(ServerSnapshot::new(&spec.name, Status::Starting)), session: None };
        let supervisor =
            Arc::new(Self { spec, state: watch::Sender::new(state), stop: Mutex::default(), tasks: Tasks::default() });
        supervisor.launch(Status::Starting);
        supervisor
    }

    pub(super) fn snapshot(&self) -> Arc<ServerSnapshot> {
        self.state.borrow().server.clone()
    }

    /// Connects anew, in place of any present connection.
    pub(super) fn launch(self: &Arc<Self>, status: Status) {
        let stop = lifetime::stop_token();
        let previous = std::mem::replace(&mut *self.stop.lock().unwrap_or_else(PoisonError::into_inner), stop.clone());
        previous.cancel();
        self.publish(ServerSnapshot { status, ..ServerSnapshot::clone(&self.snapshot()) }, None);
        self.tasks.spawn(lifetime::spawn_to_completion(self.clone().supervise(stop)));
    }

    /// Starts to stop the server, which is shown with `status` from now on.
    pub(super) fn begin_stop(&self, status: Status) {
        self.stop.lock().unwrap_or_else(PoisonError::into_inner).cancel();
        self.publish(ServerSnapshot::new(&self.spec.name, status), None);
    }

    pub(super) async fn stopped(&self) {
        self.tasks.finished().await;
    }

    pub(super) async fn settled(&self) {
        let _ = self.state.subscribe().wait_for(|state| !state.server.status.is_pending()).await;
    }

    /// Waits until the lists hold every change that the server has reported so far.
    pub(super) async fn up_to_date(&self) {
        let Some(events) = self.state.borrow().session.as_ref().map(|session| session.events.clone()) else { return };
        events.up_to_date().await;
    }

    pub(super) fn expire_lists(&self, is_first_turn: bool) {
        let State { server, session: Some(session) } = &*self.state.borrow() else { return };
        let expired = server.lifetimes.iter().filter(|(_, lifetime)| lifetime.has_expired(is_first_turn));
        expired.for_each(|(list, _)| session.events.mark_stale(*list));
    }

    /// A lost connection is made anew first. A call that was under way when it was lost fails, and is not sent again.
    pub(super) async fn call(self: &Arc<Self>, method: &str, params: Value) -> Result<Value, CallError> {
        // A loss that the interceptor has seen may not have reached the status yet.
        let noticed = |state: &State| state.session.as_ref().is_none_or(|session| !session.events.ended.is_cancelled());
        let _ = self.state.subscribe().wait_for(noticed).await;
        if self.snapshot().status == Status::Closed {
            self.launch(Status::Reconnecting);
        }
        self.settled().await;
        let session = self.state.borrow().session.clone();
        let session = session.ok_or_else(|| CallError::NotConnected(self.snapshot().status.clone()))?;
        let requires_task =
            method == CALL_TOOL && self.snapshot().tools.iter().any(|it| it.requires_task && params["name"] == it.name);
        Call { session: &session, method, params, requires_task }.run(self.spec.budgets).await
    }

    /// Nothing if the server does not give them.
    pub(super) async fn resource_templates(&self) -> Vec<Value> {
        let Some(session) = self.state.borrow().session.clone() else { return Vec::new() };
        within(self.spec.budgets.startup, session.resource_templates()).await.unwrap_or_default()
    }

    fn publish(&self, server: ServerSnapshot, session: Option<&ClientSession>) {
        self.state.send_replace(State { server: Arc::new(server), session: session.cloned() });
    }

    async fn supervise(self: Arc<Self>, stop: CancellationToken) {
        let mut connection = None;
        tokio::select! {
            biased;
            () = stop.cancelled() => {}
            () = self.run_connection(&mut connection) => {}
        }
        if let Some(connection) = connection {
            connection.close().await;
        }
    }

    /// Runs until the connection fails or is lost. The connection is left in `held`, so that the caller can close it
    /// properly even if this future is dropped.
    async fn run_connection(&self, held: &mut Option<Connection>) {
        let connection = match Connection::open(&self.spec).await {
            Ok(connection) => held.insert(connection),
            Err(failed) => return self.fail(failed.failure, failed.stderr),
        };
        let session = connection.session.clone();
        let mut server = ServerSnapshot {
            info: session.info(),
            has_resources: session.lists(self.spec.lists).contains(&List::Resources),
            ..ServerSnapshot::new(&self.spec.name, Status::Connected)
        };
        session.subscribe(self.spec.lists).await;
        // One after another, since a server that works in order would spend the later budgets on the earlier lists.
        for list in session.lists(self.spec.lists) {
            match session.fetch(list, &self.spec, &mut server).await {
                Ok(()) => {}
                Err(failure @ Failure::NeedsSignIn { .. }) if server.tools.is_empty() => {
                    return self.fail(failure, String::new());
                }
                Err(failure) => drop(server.list_failure.get_or_insert((list, failure))),
            }
        }
        self.publish(server.clone(), Some(&session));
        session.events.ended.run_until_cancelled(self.follow_changes(&session, &mut server)).await;

        let stderr = connection.stderr_tail(&self.spec).await;
        self.publish(ServerSnapshot { status: Status::Closed, stderr, ..server }, None);
    }

    async fn follow_changes(&self, session: &ClientSession, server: &mut ServerSnapshot) {
        let mut stale = session.events.stale.subscribe();
        while let Ok(list) = stale.wait_for(|lists| !lists.is_empty()).await.map(|lists| lists[0]) {
            // If the server cannot give the new list, the old one is the best there is.
            if session.lists(self.spec.lists).contains(&list) && session.fetch(list, &self.spec, server).await.is_ok() {
                server.list_failure.take_if(|(failed, _)| *failed == list);
                self.publish(server.clone(), Some(session));
            }
            session.events.mark_refreshed();
            if stale.borrow().contains(&list) {
                tokio::time::sleep(RELIST_PAUSE).await;
            }
        }
    }

    fn fail(&self, failure: Failure, stderr: String) {
        let status = match failure {
            Failure::NeedsSignIn { .. } => Status::NeedsSignIn,
            other => Status::Failed(other),
        };
        self.publish(ServerSnapshot { stderr, ..ServerSnapshot::new(&self.spec.name, status) }, None);
    }
}
