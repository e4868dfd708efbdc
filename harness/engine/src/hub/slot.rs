//! One server's life: connecting, following its changes, reconnecting, and stopping.

use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use serde_json::Value;
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

use super::connect::Connection;
use super::link::Link;
use super::{Server, Status};
use crate::failure::{CallError, Failure};
use crate::lifetime::{self, Tasks};
use crate::spec::ServerSpec;

/// rmcp adds budgets to the time of day, which a larger one could overflow.
const FOR_EVER: Duration = Duration::from_secs(u32::MAX as u64);

#[derive(Debug)]
pub(super) struct Slot {
    spec: ServerSpec,
    state: watch::Sender<State>,
    /// Ends the present supervisor, which from then on leaves `state` alone.
    stop: Mutex<CancellationToken>,
    supervisors: Tasks,
}

#[derive(Debug)]
struct State {
    server: Arc<Server>,
    /// Present while the status is `Connected`.
    link: Option<Link>,
}

impl Slot {
    pub(super) fn start(mut spec: ServerSpec) -> Arc<Self> {
        spec.budgets.startup = spec.budgets.startup.min(FOR_EVER);
        spec.budgets.idle = spec.budgets.idle.map(|idle| idle.min(FOR_EVER));
        let state = State { server: Arc::new(Server::new(&spec.name, Status::Starting)), link: None };
        let slot = Arc::new(Self {
            spec,
            state: watch::Sender::new(state),
            stop: Mutex::default(),
            supervisors: Tasks::default(),
        });
        slot.launch(Status::Starting);
        slot
    }

    pub(super) fn server(&self) -> Arc<Server> {
        self.state.borrow().server.clone()
    }

    /// Connects anew, in place of any present connection.
    pub(super) fn launch(self: &Arc<Self>, status: Status) {
        let stop = lifetime::stop_token();
        std::mem::replace(&mut *self.stop.lock().unwrap_or_else(PoisonError::into_inner), stop.clone()).cancel();
        self.publish(Server { status, ..Server::clone(&self.server()) }, None);
        self.supervisors.spawn(lifetime::spawn_to_completion(self.clone().supervise(stop)));
    }

    /// Starts to stop the server, which is shown with `status` from now on.
    pub(super) fn halt(&self, status: Status) {
        self.stop.lock().unwrap_or_else(PoisonError::into_inner).cancel();
        self.publish(Server::new(&self.spec.name, status), None);
    }

    pub(super) async fn halted(&self) {
        self.supervisors.finished().await;
    }

    pub(super) async fn settled(&self) {
        let _ = self.state.subscribe().wait_for(|state| !state.server.status.is_pending()).await;
    }

    /// Until the lists hold every change that the server has reported so far.
    pub(super) async fn up_to_date(&self) {
        let Some(events) = self.state.borrow().link.as_ref().map(|link| link.events.clone()) else { return };
        events.ended.run_until_cancelled(async { drop(events.stale.subscribe().wait_for(Vec::is_empty).await) }).await;
    }

    /// A lost connection is made anew first. A call that was under way when it was lost fails, and is not sent again.
    pub(super) async fn call(self: &Arc<Self>, method: &str, params: Value) -> Result<Value, CallError> {
        // A loss that the wire has seen may not have reached the status yet.
        let noticed = |state: &State| state.link.as_ref().is_none_or(|link| !link.events.ended.is_cancelled());
        let _ = self.state.subscribe().wait_for(noticed).await;
        if self.server().status == Status::Closed {
            self.launch(Status::Reconnecting);
        }
        self.settled().await;
        let link = self.state.borrow().link.clone();
        let link = link.ok_or_else(|| CallError::NotConnected(self.server().status.clone()))?;
        link.call(method, params, self.spec.budgets).await
    }

    fn publish(&self, server: Server, link: Option<&Link>) {
        self.state.send_replace(State { server: Arc::new(server), link: link.cloned() });
    }

    async fn supervise(self: Arc<Self>, stop: CancellationToken) {
        let mut connection = None;
        tokio::select! {
            biased;
            () = stop.cancelled() => {}
            () = self.live(&mut connection) => {}
        }
        if let Some(connection) = connection {
            connection.close().await;
        }
    }

    /// Runs until the connection fails or is lost. It is left in `held`, to be closed in order even if this is dropped.
    async fn live(&self, held: &mut Option<Connection>) {
        let connection = match Connection::open(&self.spec).await {
            Ok(connection) => held.insert(connection),
            Err(failed) => return self.fail(failed.failure, failed.stderr),
        };
        let link = connection.link.clone();
        let mut server = Server { info: link.info(), ..Server::new(&self.spec.name, Status::Connected) };
        link.subscribe(self.spec.lists).await;
        // One after another, since a server that works in order would spend the later budgets on the earlier lists.
        for list in link.lists(self.spec.lists) {
            match link.fetch(list, &self.spec, &mut server).await {
                Ok(()) => {}
                Err(failure @ Failure::NeedsSignIn { .. }) if server.tools.is_empty() => {
                    return self.fail(failure, String::new());
                }
                Err(failure) => drop(server.list_failure.get_or_insert((list, failure))),
            }
        }
        self.publish(server.clone(), Some(&link));
        link.events.ended.run_until_cancelled(self.follow_changes(&link, &mut server)).await;

        let stderr = connection.last_words(&self.spec).await;
        self.publish(Server { status: Status::Closed, stderr, ..server }, None);
    }

    async fn follow_changes(&self, link: &Link, server: &mut Server) {
        let mut stale = link.events.stale.subscribe();
        while let Ok(list) = stale.wait_for(|lists| !lists.is_empty()).await.map(|lists| lists[0]) {
            // If the server cannot give the new list, the old one is the best there is.
            if link.lists(self.spec.lists).contains(&list) && link.fetch(list, &self.spec, server).await.is_ok() {
                server.list_failure.take_if(|(failed, _)| *failed == list);
                self.publish(server.clone(), Some(link));
            }
            link.events.stale.send_modify(|lists| drop(lists.drain(..1)));
        }
    }

    fn fail(&self, failure: Failure, stderr: String) {
        let status = match failure {
            Failure::NeedsSignIn { .. } => Status::NeedsSignIn,
            other => Status::Failed(other),
        };
        self.publish(Server { stderr, ..Server::new(&self.spec.name, status) }, None);
    }
}
