//! A Git host on loopback: the real `git http-backend`, with a password and pushes that a test can hold up.

use std::io::{Seek, Write};
use std::path::{Path, PathBuf};
use std::sync::mpsc::{Receiver, Sender, channel};
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Instant;

use axum::Router;
use axum::body::Bytes;
use axum::extract::DefaultBodyLimit;
use axum::http::{HeaderMap, Method, StatusCode, Uri};
use axum::response::{IntoResponse, Redirect, Response};
use base64::prelude::{BASE64_STANDARD, Engine};
use tokio::net::{TcpListener, TcpStream};
use tokio_rustls::TlsAcceptor;
use tokio_rustls::rustls::ServerConfig;
use tokio_rustls::rustls::crypto::aws_lc_rs;

use super::repository::git_command;
use super::{Forge, PATIENCE, RUNTIME, Repository, forge, serve};

pub struct GitHost {
    pub url: String,
    /// In PEM form, for a host that speaks HTTPS.
    pub certificate: Option<String>,
    state: Arc<Mutex<State>>,
}

#[derive(Default)]
pub struct State {
    /// `user:password`, or its start. `None` lets everybody in.
    pub required: Option<String>,
    /// Every `user:password` that was sent.
    pub seen: Vec<String>,
    pub pushes: usize,
    pub is_down: bool,
    /// The next push lands, its reply is lost, and the host goes down.
    pub dies_in_push: bool,
    pub refusal: Option<Refusal>,
    /// When each request came that `refusal` answered.
    pub refused: Vec<Instant>,
    pub redirect_to: Option<String>,
    pub forge: Option<Forge>,
    hold: Option<(Moment, Sender<()>, Receiver<bool>)>,
}

/// The answer to every request whose path holds `path`.
#[derive(Clone, Copy)]
pub struct Refusal {
    pub path: &'static str,
    pub status: u16,
    pub retry_after: Option<u32>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Moment {
    BeforePush,
    /// The push has landed, and the client does not know yet.
    AfterPush,
}

/// A push that is held up. Dropping it ends the request with a server error.
pub struct Held {
    arrived: Receiver<()>,
    release: Sender<bool>,
}

impl Held {
    pub fn wait(&self) {
        self.arrived.recv_timeout(PATIENCE).expect("no push came");
    }

    pub fn release(self) {
        self.release.send(true).unwrap();
    }
}

impl GitHost {
    pub fn http(root: &Path) -> Self {
        let state = Arc::default();
        Self { url: serve(router(root, &state)), certificate: None, state }
    }

    pub fn https(root: &Path) -> Self {
        let identity = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap();
        let key = identity.signing_key.serialize_der().try_into().unwrap();
        let tls = ServerConfig::builder_with_provider(aws_lc_rs::default_provider().into())
            .with_safe_default_protocol_versions();
        let tls = tls.unwrap().with_no_client_auth().with_single_cert(vec![identity.cert.der().clone()], key);
        let listener = RUNTIME.block_on(TcpListener::bind("127.0.0.1:0")).unwrap();
        let (url, state) = (format!("https://{}", listener.local_addr().unwrap()), Arc::default());
        let server = axum::serve(Tls(listener, Arc::new(tls.unwrap()).into()), router(root, &state));
        RUNTIME.spawn(server.into_future());
        Self { url, certificate: Some(identity.cert.pem()), state }
    }

    /// The host's key in the Git secret.
    pub fn name(&self) -> &str {
        self.url.split_once("://").unwrap().1
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    /// Gives the repository `tenants.git` pull requests, and returns the URL under which it has them.
    pub fn add_forge(&self, tenants: &Repository) -> String {
        std::os::unix::fs::symlink(".", tenants.path.with_file_name("acme")).unwrap();
        self.state().forge = Some(Forge::new(tenants));
        format!("{}/{}.git", self.url, forge::PROJECT)
    }

    pub fn forge<T>(&self, act: impl FnOnce(&mut Forge) -> T) -> T {
        act(self.state().forge.as_mut().unwrap())
    }

    pub fn hold_next_push(&self, moment: Moment) -> Held {
        let ((announce, arrived), (release, released)) = (channel(), channel());
        self.state().hold = Some((moment, announce, released));
        Held { arrived, release }
    }
}

fn router(root: &Path, state: &Arc<Mutex<State>>) -> Router {
    let (root, state) = (root.to_owned(), state.clone());
    let handler = async move |method: Method, uri: Uri, headers: HeaderMap, body: Bytes| {
        let request = Request { root, method, uri, headers, body };
        tokio::task::spawn_blocking(move || request.answer(&state)).await.unwrap()
    };
    Router::new().fallback(handler).layer(DefaultBodyLimit::disable())
}

struct Request {
    root: PathBuf,
    method: Method,
    uri: Uri,
    headers: HeaderMap,
    body: Bytes,
}

impl Request {
    fn header(&self, name: &str) -> &str {
        self.headers.get(name).map_or("", |value| value.to_str().unwrap())
    }

    fn answer(&self, state: &Mutex<State>) -> Response {
        let basic = self.header("authorization").strip_prefix("Basic ");
        let sent = basic.map(|encoded| String::from_utf8(BASE64_STANDARD.decode(encoded).unwrap()).unwrap());
        let mut state = state.lock().unwrap();
        state.seen.extend(sent.clone());
        if state.is_down {
            return StatusCode::SERVICE_UNAVAILABLE.into_response();
        }
        if let Some(Refusal { status, retry_after, .. }) = state.refusal.filter(|it| self.uri.path().contains(it.path))
        {
            state.refused.push(Instant::now());
            let header = retry_after.map(|seconds| [("retry-after", seconds.to_string())]);
            return (StatusCode::from_u16(status).unwrap(), header, ()).into_response();
        }
        if let Some(other) = &state.redirect_to {
            return Redirect::temporary(&format!("{other}{}", self.uri)).into_response();
        }
        if let Some(forge) = state.forge.as_mut().filter(|_| self.uri.path().starts_with("/api/")) {
            return forge.answer(&self.method, &self.uri, &serde_json::from_slice(&self.body).unwrap_or_default());
        }
        if state.required.as_ref().is_some_and(|required| !sent.is_some_and(|sent| sent.starts_with(required))) {
            return StatusCode::UNAUTHORIZED.into_response();
        }
        let is_push = self.uri.path().ends_with("/git-receive-pack");
        state.pushes += usize::from(is_push);
        if is_push && std::mem::take(&mut state.dies_in_push) {
            state.is_down = true;
            self.run_backend();
            return StatusCode::BAD_GATEWAY.into_response();
        }
        let hold = state.hold.take_if(|_| is_push);
        drop(state);

        let Some((moment, announce, released)) = hold else { return self.run_backend() };
        let early_reply = (moment == Moment::AfterPush).then(|| self.run_backend());
        announce.send(()).unwrap();
        match released.recv() {
            Ok(_) => early_reply.unwrap_or_else(|| self.run_backend()),
            Err(_) => StatusCode::BAD_GATEWAY.into_response(),
        }
    }

    fn run_backend(&self) -> Response {
        let mut input = tempfile::tempfile().unwrap();
        input.write_all(&self.body).and_then(|()| input.rewind()).unwrap();
        let mut backend = git_command();
        backend.arg("http-backend").env("GIT_PROJECT_ROOT", &self.root).stdin(input).envs([
            ("GIT_HTTP_EXPORT_ALL", "1"),
            ("REMOTE_USER", "test"),
            ("REQUEST_METHOD", self.method.as_str()),
            ("PATH_INFO", self.uri.path()),
            ("QUERY_STRING", self.uri.query().unwrap_or_default()),
            ("CONTENT_TYPE", self.header("content-type")),
        ]);
        let output = backend.output().unwrap().stdout;
        let split = output.windows(4).position(|bytes| bytes == b"\r\n\r\n").unwrap();
        let mut reply = Response::builder();
        for (name, value) in str::from_utf8(&output[..split]).unwrap().lines().filter_map(|line| line.split_once(": "))
        {
            reply = if name == "Status" { reply.status(&value[..3]) } else { reply.header(name, value) };
        }
        reply.body(output[split + 4..].to_vec().into()).unwrap()
    }
}

struct Tls(TcpListener, TlsAcceptor);

impl axum::serve::Listener for Tls {
    type Io = tokio_rustls::server::TlsStream<TcpStream>;
    type Addr = std::net::SocketAddr;

    async fn accept(&mut self) -> (Self::Io, Self::Addr) {
        loop {
            let (connection, address) = self.0.accept().await.unwrap();
            if let Ok(connection) = self.1.accept(connection).await {
                return (connection, address);
            }
        }
    }

    fn local_addr(&self) -> std::io::Result<Self::Addr> {
        self.0.local_addr()
    }
}
