//! Git's smart HTTP for libgit2, over the same TLS library as the rest of Tenantry.
//!
//! libgit2's own transport needs OpenSSL and reduces a status code to prose. This one follows no redirect, so a
//! credential reaches only its own host, and it tells a refused token from a missing repository.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::io::{self, Read, Write};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};
use std::time::Duration;

use git2::Oid;
use git2::transport::{Service, SmartSubtransport, SmartSubtransportStream, Transport};
use jiff::{SignedDuration, Timestamp};
use reqwest::Certificate;
use reqwest::blocking::{Client, RequestBuilder, Response};
use reqwest::header::{ACCEPT, CONTENT_TYPE, HeaderMap, LOCATION};
use tenantry_domain::model::git::is_loopback;
use tenantry_domain::{clip, describe};
use url::Url;

use crate::Fault;
use crate::credentials::{Credential, host_of};

/// How long a host may be silent.
const PATIENCE: Duration = Duration::from_secs(60);

/// Empty if `pem` holds none.
pub fn certificates(pem: &str) -> Vec<Certificate> {
    Certificate::from_pem_bundle(pem.trim_start_matches('\u{feff}').as_bytes()).unwrap_or_default()
}

/// Must be called off the async threads. With an `authority`, it trusts that one alone.
pub fn client(url: &Url, authority: Option<&str>) -> Result<Client, Fault> {
    static CLIENTS: Mutex<BTreeMap<(bool, Option<String>), Client>> = Mutex::new(BTreeMap::new());
    let is_plain_loopback = url.scheme() == "http" && is_loopback(url);
    let kind = (is_plain_loopback, authority.map(str::to_owned));
    let mut clients = CLIENTS.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some(client) = clients.get(&kind) {
        return Ok(client.clone());
    }
    // Some hosts speak Git's protocol only to agents whose names start with `git/`.
    let builder = Client::builder()
        .user_agent(concat!("git/2.0 (tenantry ", env!("CARGO_PKG_VERSION"), ")"))
        .redirect(reqwest::redirect::Policy::none())
        .connect_timeout(Duration::from_secs(5))
        .timeout(PATIENCE);
    let builder = match authority {
        // A proxy would see an unencrypted credential.
        _ if is_plain_loopback => builder.no_proxy().tls_certs_only([]),
        Some(pem) => builder.tls_certs_only(certificates(pem)),
        None => builder,
    };
    let client = builder.build().map_err(|error| match authority {
        Some(_) => Fault::CredentialUnusable(format!("its ca_pem is not valid: {}", describe(&error))),
        None => Fault::Unreachable(error.into()),
    })?;
    Ok(clients.entry(kind).or_insert(client).clone())
}

/// For a request that got no reply. Waiting does not mend a certificate.
pub fn unanswered(error: reqwest::Error) -> Fault {
    let error = error.without_url();
    let is_untrusted = describe(&error).contains("invalid peer certificate");
    if is_untrusted { Fault::Untrusted(error.into()) } else { Fault::Unreachable(error.into()) }
}

/// The fault, if the reply says that the host is down or is limiting requests.
pub fn outage(reply: &Response) -> Option<Fault> {
    let status = reply.status();
    let is_passing = status.is_server_error() || [408, 409, 423, 425, 429].contains(&status.as_u16());
    // GitHub answers 403 at a rate limit.
    match asked_pause(reply.headers(), Timestamp::now()).filter(|_| is_passing || status == 403) {
        Some(pause) => Some(Fault::Busy { status, pause }),
        None => is_passing.then(|| Fault::Unreachable(format!("the host answered {status}").into())),
    }
}

fn asked_pause(headers: &HeaderMap, now: Timestamp) -> Option<SignedDuration> {
    let header = |name: &str| headers.get(name)?.to_str().ok();
    let until = match header("retry-after") {
        Some(text) if let Ok(seconds) = text.parse::<u32>() => return Some(SignedDuration::from_secs(seconds.into())),
        Some(date) => jiff::fmt::rfc2822::parse(date).ok()?.timestamp(),
        None if header("x-ratelimit-remaining")? == "0" => {
            Timestamp::from_second(header("x-ratelimit-reset")?.parse().ok()?).ok()?
        }
        None => return None,
    };
    Some(now.duration_until(until).max(SignedDuration::ZERO))
}

/// One repository's URL and credential, and the fault that libgit2 could only report as text.
pub struct Session {
    url: Url,
    credential: Option<Credential>,
    authority: Option<String>,
    fault: Mutex<Option<Fault>>,
    /// What the next push is to say that its branch is at.
    claimed_tip: Mutex<Option<Oid>>,
}

thread_local! {
    /// libgit2 gives a transport no way to receive data of its own, but it makes one on the caller's thread.
    static SESSION: RefCell<Option<Arc<Session>>> = const { RefCell::new(None) };
}

impl Session {
    pub fn new(url: Url, credential: Option<Credential>, authority: Option<String>) -> Arc<Self> {
        Arc::new(Self { url, credential, authority, fault: Mutex::new(None), claimed_tip: Mutex::new(None) })
    }

    /// Runs libgit2 calls that use the network.
    pub fn run<T>(self: &Arc<Self>, calls: impl FnOnce() -> Result<T, git2::Error>) -> Result<T, Fault> {
        register()?;
        SESSION.set(Some(self.clone()));
        let result = calls();
        SESSION.set(None);
        let fault = self.fault.lock().ok().and_then(|mut fault| fault.take());
        result.map_err(|error| fault.unwrap_or_else(|| error.into()))
    }

    /// Makes the next push one that cannot succeed. libgit2 itself always sends the tip that the host named.
    pub fn misstate_tip(&self, tip: Oid) {
        *self.claimed_tip.lock().unwrap_or_else(PoisonError::into_inner) = Some(tip);
    }

    fn send(&self, service: Service, mut body: Vec<u8>) -> Result<Response, Fault> {
        // A push starts with four digits of length, and then that tip.
        if matches!(service, Service::ReceivePack)
            && let Some(tip) = self.claimed_tip.lock().unwrap_or_else(PoisonError::into_inner).take()
            && let Some(field) = body.get_mut(4..44)
        {
            field.copy_from_slice(tip.to_string().as_bytes());
        }
        let name = match service {
            Service::UploadPackLs | Service::UploadPack => "git-upload-pack",
            Service::ReceivePackLs | Service::ReceivePack => "git-receive-pack",
        };
        let (client, base) = (client(&self.url, self.authority.as_deref())?, self.url.as_str().trim_end_matches('/'));
        let (request, expected) = match service {
            Service::UploadPackLs | Service::ReceivePackLs => {
                (client.get(format!("{base}/info/refs?service={name}")), format!("application/x-{name}-advertisement"))
            }
            Service::UploadPack | Service::ReceivePack => {
                let post = client.post(format!("{base}/{name}")).body(body);
                (
                    post.header(CONTENT_TYPE, format!("application/x-{name}-request")),
                    format!("application/x-{name}-result"),
                )
            }
        };
        let reply = self.authorize(request.header(ACCEPT, &expected)).send();
        self.judge(reply.map_err(unanswered)?, &expected)
    }

    fn authorize(&self, request: RequestBuilder) -> RequestBuilder {
        match &self.credential {
            Some(Credential { username, password, .. }) => request.basic_auth(username, Some(password)),
            None => request,
        }
    }

    fn judge(&self, reply: Response, expected_type: &str) -> Result<Response, Fault> {
        let header = |name| reply.headers().get(name).and_then(|value| value.to_str().ok()).unwrap_or_default();
        if let Some(outage) = outage(&reply) {
            return Err(outage);
        }
        Err(match reply.status().as_u16() {
            200 if header(CONTENT_TYPE).starts_with(expected_type) => return Ok(reply),
            401 | 403 | 404 if self.credential.as_ref().is_some_and(Credential::is_new) => {
                Fault::NewToken(reply.status())
            }
            // Such as a maintenance page.
            200 => Fault::Unreachable("the host answered with a page, and not as a Git repository".into()),
            404 | 410 => Fault::NoRepository,
            300..=399 => Fault::Redirected(clip(header(LOCATION).split('?').next().unwrap_or_default(), 200)),
            401 if self.credential.is_some() => Fault::CredentialRefused,
            401 => Fault::CredentialMissing(host_of(&self.url)),
            403 => {
                let mut said = String::new();
                reply.take(4_096).read_to_string(&mut said).ok();
                Fault::Forbidden(self.repeat(&said))
            }
            _ => Fault::Declined(reply.status()),
        })
    }

    /// What the host said, made fit for an error message.
    pub fn repeat(&self, said: &str) -> String {
        let said = said.split_whitespace().collect::<Vec<_>>().join(" ");
        let password = self.credential.as_ref().map(|credential| &credential.password).filter(|it| !it.is_empty());
        clip(&password.map_or_else(|| said.clone(), |password| said.replace(password, "…")), 500)
    }
}

#[expect(unsafe_code, reason = "git2 offers no safe way to register a transport")]
fn register() -> Result<(), Fault> {
    static REGISTERED: OnceLock<Result<(), String>> = OnceLock::new();
    let open = |remote: &git2::Remote<'_>| {
        let session = SESSION.with_borrow(Clone::clone).ok_or_else(|| git2::Error::from_str("no HTTP session"))?;
        Transport::smart(remote, true, Connection(session))
    };
    let registered = REGISTERED.get_or_init(|| {
        // SAFETY: registering must not race with the making of a transport. Every network call first waits here.
        ["http", "https"]
            .into_iter()
            .try_for_each(|scheme| unsafe { git2::transport::register(scheme, open) })
            .map_err(|error| error.to_string())
    });
    registered.clone().map_err(|error| Fault::Unreachable(error.into()))
}

struct Connection(Arc<Session>);

impl SmartSubtransport for Connection {
    fn action(&self, _url: &str, service: Service) -> Result<Box<dyn SmartSubtransportStream>, git2::Error> {
        Ok(Box::new(Exchange { session: self.0.clone(), service, request: Vec::new(), reply: None }))
    }

    fn close(&self) -> Result<(), git2::Error> {
        Ok(())
    }
}

/// One request and its reply. libgit2 writes the whole request before it reads.
struct Exchange {
    session: Arc<Session>,
    service: Service,
    request: Vec<u8>,
    reply: Option<Response>,
}

impl Write for Exchange {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.request.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Read for Exchange {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if let Some(reply) = &mut self.reply {
            return reply.read(buffer);
        }
        match self.session.send(self.service, std::mem::take(&mut self.request)) {
            Ok(reply) => self.reply.insert(reply).read(buffer),
            Err(fault) => {
                if let Ok(mut slot) = self.session.fault.lock() {
                    *slot = Some(fault);
                }
                Err(io::Error::other("the HTTP request failed"))
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pause_is_read_as_seconds_as_a_date_or_from_githubs_limit() {
        let now: Timestamp = "2026-01-02T03:04:05Z".parse().unwrap();
        let reset = (now.as_second() + 7).to_string();
        type Headers<'a> = &'a [(&'a str, &'a str)];
        let cases: [(Headers<'_>, Option<i64>); 6] = [
            (&[("retry-after", "120")], Some(120)),
            (&[("retry-after", "Fri, 02 Jan 2026 03:04:35 GMT")], Some(30)),
            (&[("retry-after", "Thu, 01 Jan 2026 00:00:00 GMT")], Some(0)),
            (&[("retry-after", "soon")], None),
            (&[("x-ratelimit-remaining", "0"), ("x-ratelimit-reset", &reset)], Some(7)),
            (&[("x-ratelimit-remaining", "9"), ("x-ratelimit-reset", &reset)], None),
        ];
        for (headers, seconds) in cases {
            let map = headers.iter().map(|(name, value)| (name.parse().unwrap(), value.parse().unwrap())).collect();
            assert_eq!(asked_pause(&map, now).map(|pause| pause.as_secs()), seconds, "{headers:?}");
        }
    }
}
