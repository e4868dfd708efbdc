//! Carries out an exchange's actions in order.

use tokio::sync::oneshot;

use super::plan::Exchange;
use crate::event::Transport;
use crate::mcp::answer::{Responder, text_result};
use crate::mcp::message::RpcError;
use crate::mcp::output::Output;
use crate::mcp::session::Ending;
use crate::script::action::{Action, Request};
use crate::script::input::{Elicit, Sample};

impl Exchange {
    pub async fn run(mut self) -> Ending {
        if self.message.is_some() && self.session.started().await != Ending::Done {
            return Ending::Stopped;
        }
        let mut responses = Vec::new();
        for mut member in std::mem::take(&mut self.members) {
            (member.route, member.responses) = (self.route.clone(), Some(Vec::new()));
            member.run_plan().await;
            responses.extend(member.responses.into_iter().flatten());
        }
        if !responses.is_empty() {
            self.send(responses.into());
        }
        self.run_plan().await
    }

    async fn run_plan(&mut self) -> Ending {
        let mut ending = Ending::Done;
        for (place, action) in std::mem::take(&mut self.plan).iter().enumerate().skip(self.resume_at()) {
            ending = self.act(place, action).await;
            if ending != Ending::Done {
                break;
            }
        }
        self.flush();
        ending
    }

    /// Where to begin. When a host retries a request that needed input, that is after the action that asked for it.
    fn resume_at(&self) -> usize {
        let state = self.params()["requestState"].as_str().and_then(|state| state.strip_prefix("after-action-"));
        state.and_then(|place| place.parse().ok()).unwrap_or(0)
    }

    async fn act(&mut self, place: usize, action: &Action) -> Ending {
        let session = self.session.clone();
        match action {
            Action::Reply if self.is_subscribing() => self.subscribe(),
            Action::Reply if self.awaits_task() => return self.finish_task(place).await,
            Action::Reply => self.respond(|responder| responder.usual()),
            Action::Result(result) => self.respond(|responder| Ok(responder.tokens.json(result))),
            Action::Text(text) => self.respond(|responder| Ok(text_result(responder.tokens.text(text)))),
            Action::Error { code, message, data } => self.respond(|Responder { tokens, .. }| {
                Err(RpcError {
                    code: *code,
                    message: tokens.text(message),
                    data: data.as_ref().map(|d| tokens.json(d)),
                })
            }),
            Action::Notify(notify) => self.notify(notify),
            Action::Request(request) => return self.request(place, request).await,
            Action::Elicit(elicit) => {
                return self.request(place, &Request::usual(Elicit::METHOD, elicit.params(self.modern))).await;
            }
            Action::Sample(sample) => {
                let request = Request::usual(Sample::METHOD, sample.params(&self.server.name));
                return self.request(place, &Request { id: sample.id.clone().map(Into::into), ..request }).await;
            }
            Action::HostTask(action) => return self.ask_about_task(action).await,
            Action::Log(log) => self.log(log),
            Action::Progress { count, every_ms } => self.progress(*count, *every_ms).await,
            Action::Send(message) => self.send_unsolicited(self.tokens().json(message), false),
            Action::Raw(text) => self.write(None, self.tokens().text(text).into()),
            Action::RawHex(bytes) => self.write(None, bytes.clone()),
            Action::Split(split) => self.split = Some(split.0.clone()),
            Action::Join => self.joined = Some(self.joined.take().unwrap_or_default()),
            Action::Stderr(text) if session.transport == Transport::Stdio => {
                let (written, wait) = oneshot::channel();
                session.sender.send(Output::Stderr(self.tokens().text(text).into(), written));
                let _ = wait.await;
            }
            Action::Cut { retry_ms } if session.transport == Transport::Http => self.cut(*retry_ms),
            Action::CloseStream if session.transport != Transport::Stdio => {
                self.server.state().subscriptions.retain(|open| open.connection != session.number);
                session.sender.send(Output::Close);
            }
            Action::Hold(_) => {
                if session.input_closed.run_until_cancelled(self.server.apply(action)).await.is_none() {
                    return Ending::Stopped;
                }
            }
            Action::Hang => return self.stop(Output::Hang),
            Action::End => return Ending::Stopped,
            Action::Exit(code) => {
                self.server.state().http.forget(&session.id);
                return self.stop(Output::Exit(*code));
            }
            Action::Drop => return self.stop(Output::Drop),
            Action::Http(_) if matches!(session.transport, Transport::Stdio | Transport::Ws | Transport::Tcp) => {
                self.skip("this transport has no HTTP responses".to_owned());
                return Ending::Stopped;
            }
            Action::Http(reply) => return self.stop(Output::Http(Box::new(reply.response(&self.tokens())))),
            other => self.server.apply(other).await,
        }
        Ending::Done
    }

    /// Answers `tasks/result` once the task has its input and has done its work.
    async fn finish_task(&mut self, place: usize) -> Ending {
        if let Some(params) = self.input_for_task()
            && self.request(place, &Request::usual(Elicit::METHOD, params)).await != Ending::Done
        {
            return Ending::Stopped;
        }
        let time_left = self.server.state().task(self.params()).map(|task| {
            task.settle_input();
            task.time_left()
        });
        let work = tokio::time::sleep(time_left.unwrap_or_default());
        if self.session.input_closed.run_until_cancelled(work).await.is_none() {
            return Ending::Stopped;
        }
        self.respond(|responder| responder.usual());
        Ending::Done
    }

    fn stop(&mut self, out: Output) -> Ending {
        self.flush();
        let ending = if matches!(out, Output::Hang) { Ending::Hung } else { Ending::Stopped };
        if let Some(id) = self.id().filter(|_| ending == Ending::Stopped) {
            self.session.forget_request(id);
        }
        let for_post = matches!(out, Output::Http(_)) || self.session.transport == Transport::Http;
        // A stream that other exchanges share must not hang with this one.
        if ending != Ending::Hung || (for_post && self.message.is_some()) {
            self.http.as_ref().filter(|_| for_post).unwrap_or(&self.route.sender).send(out);
        }
        ending
    }
}
