//! The real functions and engines, with the stream, the executions and every AWS call scheduled by a seed.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::time::Duration;

use axum::body::Body;
use axum::extract::Request;
use axum::response::IntoResponse;
use axum::{Json, Router};
use fastrand::Rng;
use jiff::Timestamp;
use serde_json::{Value, from_value, json};
use tenantry_local::{Engines, Folder, Functions, Stream, sdk_config};
use tenantry_runtime::Clock;
use tokio::net::TcpListener;
use tokio::task::{JoinHandle, JoinSet};

use super::gate::{self, Call, Sign};
use super::installation::PLANES;
use super::table::Table;
use super::trouble::LASTING;
use super::watch::Watch;
use crate::customers::toolkit_on;
use crate::harness::{Execution, RUNTIME, Repository, ask};

const INVOCATIONS_AT_ONCE: usize = 3;
/// The slot after theirs.
const API: usize = INVOCATIONS_AT_ONCE;

/// A place for one invocation at a time, with an endpoint of its own.
struct Slot {
    functions: Arc<Functions>,
    signs: (Sender<Sign>, Receiver<Sign>),
    running: Option<Running>,
}

/// An invocation that waits at a call.
struct Running {
    task: JoinHandle<()>,
    call: Call,
    work: Work,
    looks_at_turn: u32,
}

enum Work {
    Step(Execution),
    Records(&'static str, Vec<Value>),
    /// Takes over the leases that expire by then.
    Sweep(Timestamp),
    Request {
        may_fail: bool,
    },
}

pub struct Cloud {
    /// It calls the engines directly.
    pub api: Router,
    pub table: Table,
    /// Of the faults, for each thousand calls.
    pub fault_rate: u32,
    pub watch: Watch,
    pub trace: Vec<String>,
    rng: Rng,
    slots: Vec<Slot>,
    /// Its calls wait in its slot.
    gated_api: Router,
    reply: Option<Value>,
    writes: u64,
    records: Vec<Value>,
    executions: Vec<Execution>,
    names: BTreeSet<String>,
    stream: Stream,
    _keep: (JoinSet<()>, Engines, Folder),
}

impl Cloud {
    pub fn start(dir: &Path, kubeconfig: PathBuf, tenants: &Repository, rng: Rng) -> Self {
        let (_runtime, folder, mut servers) = (RUNTIME.enter(), Folder::lock(dir).unwrap(), JoinSet::new());
        let listen = || {
            let listener = RUNTIME.block_on(TcpListener::bind("127.0.0.1:0")).unwrap();
            let endpoint = format!("http://{}", listener.local_addr().unwrap());
            let mut functions =
                Functions::new(&folder, &endpoint, Some(kubeconfig.clone()), &Clock::default()).unwrap();
            functions.router.toolkit = Some(toolkit_on(&sdk_config(&endpoint), PLANES[0]));
            (listener, Arc::new(functions), endpoint)
        };
        let mut serve = |listener, router| drop(servers.spawn(async { axum::serve(listener, router).await.unwrap() }));
        let (listener, direct, endpoint) = listen();
        let engines = Engines::start(&folder, direct.clone()).unwrap();
        serve(listener, engines.router());
        let slot = |_| {
            let ((listener, functions, _), signs) = (listen(), channel());
            serve(listener, gate::router(signs.0.clone()));
            Slot { functions, signs, running: None }
        };
        let table = Table { engines: engines.router() };
        let slots = Vec::from_iter((0..=API).map(slot));
        Self {
            api: direct.api.clone().router(),
            gated_api: slots[API].functions.api.clone().router(),
            slots,
            writes: 0,
            watch: Watch::new(&endpoint, table.clone(), tenants.clone()),
            rng,
            fault_rate: 0,
            reply: None,
            trace: Vec::new(),
            records: Vec::new(),
            executions: Vec::new(),
            names: BTreeSet::new(),
            stream: Stream::open(&folder).unwrap(),
            table,
            _keep: (servers, engines, folder),
        }
    }

    fn is_faulty(&mut self, weight: u32) -> bool {
        self.rng.u32(..1_000) < self.fault_rate * weight
    }

    /// Moves one thing on. Returns false if nothing could move but executions that sleep.
    pub fn step(&mut self) -> bool {
        self.records.extend(self.stream.next_batch().unwrap());
        let (busy, free): (Vec<_>, Vec<_>) = (0..API).partition(|&it| self.slots[it].running.is_some());
        let starts = busy.is_empty() || self.rng.u8(..4) == 0;
        match free.first().filter(|_| starts).and_then(|&slot| Some((slot, self.next_work()?))) {
            Some((slot, work)) => self.invoke(slot, work),
            None => match self.rng.choice(&busy) {
                Some(&slot) => self.take_call(slot),
                None => return false,
            },
        }
        true
    }

    fn next_work(&mut self) -> Option<Work> {
        let awake = Vec::from_iter((0..self.executions.len()).filter(|&it| !self.executions[it].sleeps));
        if self.is_faulty(1) && self.rng.u8(..3) == 0 {
            return Some(Work::Sweep(Timestamp::now()));
        } else if self.records.is_empty() || (!awake.is_empty() && self.rng.bool()) {
            return Some(Work::Step(self.executions.remove(*self.rng.choice(&awake)?)));
        }
        if self.is_faulty(10) {
            self.rng.shuffle(&mut self.records);
        }
        let batch = Vec::from_iter(self.records.drain(..self.rng.usize(1..=self.records.len())));
        if self.is_faulty(4) {
            self.trace.push(format!("dropped {} records", batch.len()));
            self.watch.note_dropped(&batch);
            return self.next_work();
        } else if self.is_faulty(4) {
            self.records.extend(batch.clone());
        }
        let (groups, others): (Vec<_>, Vec<_>) =
            batch.into_iter().partition(|record| record["dynamodb"]["Keys"]["PK"]["S"] == "APP#g");
        if groups.is_empty() {
            return Some(Work::Records("router", others));
        }
        self.records.extend(others);
        Some(Work::Records("docker-infos-sync", groups))
    }

    /// Ends each pause of the state machines.
    pub fn wake(&mut self) {
        self.executions.iter_mut().for_each(|execution| execution.sleeps = false);
    }

    /// Lets every lease expire. A lease outlasts an invocation, but an execution can go on after it.
    pub fn let_time_pass(&mut self) {
        for slot in 0..self.slots.len() {
            self.finish(slot);
        }
        self.trace.push("all leases expire".into());
        self.invoke(0, Work::Sweep(Timestamp::MAX));
        self.finish(0);
    }

    fn finish(&mut self, slot: usize) {
        while self.slots[slot].running.is_some() {
            self.take_call(slot);
        }
    }

    /// Wakes the executions again and again, until all that they do is look.
    pub fn work_while_it_helps(&mut self) {
        for _ in 0..20 {
            let writes = self.writes;
            self.wake();
            while self.step() {}
            if self.writes == writes {
                return;
            }
        }
    }

    pub fn is_idle(&mut self) -> bool {
        self.records.extend(self.stream.next_batch().unwrap());
        self.executions.is_empty() && self.records.is_empty()
    }

    /// Other work goes on between the API's calls. `None` if it was killed or failed, which only `may_fail` allows.
    pub fn request(&mut self, request: Request<Body>, may_fail: bool) -> Option<Value> {
        self.spawn(API, Work::Request { may_fail }, ask(self.gated_api.clone(), request));
        self.wait_for_reply()
    }

    /// Gives the router an event of the Toolkit, again and again until an invocation ends well, as Lambda does.
    pub fn deliver(&mut self, event: &Value) {
        loop {
            let (functions, request) = (self.slots[API].functions.clone(), from_value(event.clone()).unwrap());
            self.spawn(API, Work::Request { may_fail: true }, async move {
                Box::pin(functions.router.toolkit.as_ref().unwrap().take(request)).await.map(|()| Value::Null)
            });
            if self.wait_for_reply().is_some() {
                return;
            }
        }
    }

    fn wait_for_reply(&mut self) -> Option<Value> {
        while self.slots[API].running.is_some() {
            if self.rng.bool() || !self.step() {
                self.take_call(API);
            }
        }
        self.reply.take()
    }

    fn invoke(&mut self, slot: usize, work: Work) {
        let functions = self.slots[slot].functions.clone();
        let (name, event) = match &work {
            Work::Step(execution) => (execution.function, execution.event.clone()),
            Work::Records(name, records) => (*name, json!(records)),
            Work::Request { .. } => unreachable!("the API has its own slot"),
            &Work::Sweep(cutoff) => {
                self.trace.push(format!("{slot}: sweeper"));
                let sweep = async move { Box::pin(functions.sweeper.sweep(cutoff)).await.map(|()| Value::Null) };
                return self.spawn(slot, work, sweep);
            }
        };
        self.trace
            .push(format!("{slot}: {name} {}", if event.is_object() { event.to_string() } else { String::new() }));
        self.spawn(slot, work, async move { Box::pin(functions.invoke(name, &event)).await });
    }

    fn spawn<E: ToString>(
        &mut self,
        slot: usize,
        work: Work,
        run: impl Future<Output = Result<Value, E>> + Send + 'static,
    ) {
        let signs = self.slots[slot].signs.0.clone();
        let task = RUNTIME.spawn(async move { drop(signs.send(Sign::Ends(run.await.map_err(|it| it.to_string())))) });
        self.follow(slot, task, work, 0);
    }

    /// Waits for the invocation's next call, or its end.
    fn follow(&mut self, slot: usize, task: JoinHandle<()>, work: Work, looks_at_turn: u32) {
        match self.slots[slot]
            .signs
            .1
            .recv_timeout(Duration::from_secs(120))
            .expect("an invocation hangs or has panicked")
        {
            Sign::Calls(call) if call.is_abandoned() => self.follow(slot, task, work, looks_at_turn),
            Sign::Calls(call) => self.slots[slot].running = Some(Running { task, call, work, looks_at_turn }),
            Sign::Ends(result) => self.end(slot, work, result),
        }
    }

    fn end(&mut self, slot: usize, work: Work, result: Result<Value, String>) {
        if let Err(error) = &result {
            self.trace.push(format!("{slot}: failed: {error}"));
            let is_excused = LASTING.iter().chain(&["injected"]).any(|words| error.contains(words));
            assert!(is_excused, "an invocation failed of itself: {error}");
        }
        match work {
            Work::Step(_) if result.is_err() && self.rng.u8(..3) == 0 => self.trace.push("its execution died".into()),
            Work::Step(execution) => self.executions.extend(execution.after(result)),
            Work::Records(_, records) if result.is_err() => self.records.extend(records),
            Work::Request { .. } => self.reply = result.ok(),
            _ => {}
        }
    }

    fn take_call(&mut self, slot: usize) {
        let Running { task, call, work, looks_at_turn } = self.slots[slot].running.take().unwrap();
        let looks_at_turn = if call.body["Key"]["SK"]["S"] == "TURN" { looks_at_turn + 1 } else { 0 };
        let weight = if call.is_write() { 3 } else { 1 };
        let faults = if matches!(work, Work::Request { may_fail: false }) { 3..6 } else { 0..6 };
        let result = match self.is_faulty(weight).then(|| self.rng.u8(faults)) {
            // A claim would look for two seconds before it gives this answer.
            _ if looks_at_turn > 2 && matches!(&work, Work::Step(it) if it.event["step"] == "claim") => {
                Ok(json!({ "step": "claim", "wait_seconds": 1 }))
            }
            Some(0) => Err(format!("an injected kill before {}", call.operation)),
            Some(1) => {
                self.carry_out(&call, &work);
                Err(format!("an injected kill after {}", call.operation))
            }
            fault => {
                let response = match fault {
                    Some(2) => Some(gate::refusal()),
                    Some(3) => call.throttled("TransactionConflict"),
                    Some(_) => call.throttled("ThrottlingError"),
                    None => None,
                };
                let response = response.unwrap_or_else(|| self.carry_out(&call, &work));
                self.trace
                    .extend(call.is_write().then(|| format!("{slot}:   {} {}", call.operation, response.status())));
                call.answer(response);
                return self.follow(slot, task, work, looks_at_turn);
            }
        };
        task.abort();
        drop(RUNTIME.block_on(task));
        self.slots[slot].signs.1.try_iter().for_each(drop);
        self.end(slot, work, result);
    }

    fn carry_out(&mut self, call: &Call, work: &Work) -> axum::response::Response {
        if call.operation == "StartExecution" {
            self.executions
                .extend(self.names.insert(call.body["name"].to_string()).then(|| Execution::start(&call.body)));
            return Json(json!({ "executionArn": "started", "startDate": 0 })).into_response();
        }
        let response = RUNTIME.block_on(call.carry_out(&self.table.engines));
        if !response.status().is_success() && call.is_write() {
            return response;
        }
        self.writes += u64::from(call.is_write());
        self.watch.after(call, |run| match work {
            Work::Step(execution) => execution.is_run(run),
            Work::Sweep(cutoff) => *cutoff == Timestamp::MAX,
            _ => false,
        });
        response
    }
}
