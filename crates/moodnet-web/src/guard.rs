//! Who may ask: the checks on `Host`, `Origin` and the token, and the headers that confine the page.

use std::io;
use std::net::{IpAddr, SocketAddr};
use std::str::FromStr;
use std::sync::Arc;

use axum::extract::{Request, State};
use axum::http::uri::Authority;
use axum::http::{HeaderMap, HeaderValue, StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use sha2::{Digest, Sha256};

use crate::refusal::Refusal;

/// Nothing slows down guessing, so a token must be long.
const SHORTEST_TOKEN: usize = 16;
const CONFINING_HEADERS: [(&str, &str); 4] = [
    (
        "content-security-policy",
        "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src 'self' data:; \
         media-src 'self' blob:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; \
         require-trusted-types-for 'script'",
    ),
    ("cross-origin-resource-policy", "same-origin"),
    ("referrer-policy", "same-origin"),
    ("x-content-type-options", "nosniff"),
];
/// A browser sends no token for the addresses in `<audio>` and `<img>`, so a cookie opens these.
const MEDIA: [&str; 4] = ["/audio", "/wav", "/cover", "/spectrogram"];

/// A secret of at least 16 visible ASCII characters.
#[derive(Clone)]
pub struct Token(String);

impl Token {
    pub(crate) fn draw() -> io::Result<Self> {
        let mut bytes = [0; 16];
        getrandom::fill(&mut bytes).map_err(io::Error::other)?;
        Ok(Self(hex::encode(bytes)))
    }

    pub(crate) fn as_str(&self) -> &str {
        &self.0
    }
}

impl FromStr for Token {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        if text.len() >= SHORTEST_TOKEN && text.bytes().all(|byte| byte.is_ascii_graphic()) {
            return Ok(Self(text.into()));
        }
        Err(format!("a token has at least {SHORTEST_TOKEN} ASCII characters, and no spaces"))
    }
}

pub struct Guard {
    host_names: Vec<String>,
    is_loopback: bool,
    secrets: Option<Secrets>,
}

struct Secrets {
    token: String,
    /// As `name=value`. Every port of a host gets its cookies, so it must not give the token away.
    cookie: String,
}

/// Hashes are compared, so that the time tells nothing of a secret.
fn is_same(given: &str, secret: &str) -> bool {
    Sha256::digest(given) == Sha256::digest(secret)
}

fn text<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    headers.get(name).map(|value| value.to_str().unwrap_or_default())
}

impl Guard {
    pub fn new(address: SocketAddr, host_names: &[String], token: Option<&Token>) -> Self {
        let secrets = token.map(|Token(token)| {
            let value = hex::encode(Sha256::digest(format!("media of {token}")));
            Secrets { token: token.clone(), cookie: format!("moodnet-{}={value}", address.port()) }
        });
        Self { host_names: host_names.into(), is_loopback: address.ip().is_loopback(), secrets }
    }

    /// Another site can point its own name at this server, but not an address or `localhost`.
    fn is_own(&self, host: &str) -> bool {
        let name = host.parse::<Authority>().ok().filter(|_| !host.contains('@'));
        let Some(name) = name.as_ref().map(Authority::host) else { return false };
        let address = name.trim_matches(['[', ']']).parse::<IpAddr>();
        let mut names = self.host_names.iter().map(String::as_str).chain(["localhost"]);
        address.is_ok_and(|address| address.is_loopback() || !self.is_loopback)
            || names.any(|own| own.eq_ignore_ascii_case(name))
    }

    fn check_source(&self, headers: &HeaderMap, is_api: bool) -> Result<(), Refusal> {
        let host = text(headers, "host").unwrap_or_default();
        let is_own_origin = |origin: &str| {
            origin.split_once("://").is_some_and(|(_, rest)| rest.eq_ignore_ascii_case(host))
        };
        let is_proxied = ["forwarded", "x-forwarded-for", "x-real-ip"]
            .iter()
            .any(|name| headers.contains_key(*name));
        let cause = if !self.is_own(host) {
            format!(
                "the Host `{host}` is not this server's; if it should be, start it with --allow-host NAME"
            )
        } else if let Some(origin) = text(headers, "origin").filter(|own| !is_own_origin(own)) {
            format!(
                "the Origin `{origin}` is not this server's page, and other sites may not use it"
            )
        } else if is_api
            && matches!(text(headers, "sec-fetch-site"), Some("cross-site" | "same-site"))
        {
            "this request comes from another site, and other sites may not use this server".into()
        } else if is_proxied && self.secrets.is_none() {
            "this request came through a proxy, which needs a token; start the server with --allow-host NAME".into()
        } else {
            return Ok(());
        };
        Err(Refusal::new(StatusCode::FORBIDDEN, cause))
    }

    fn check_token(&self, request: &Request) -> Result<(), Refusal> {
        let (Some(secrets), headers) = (&self.secrets, request.headers()) else { return Ok(()) };
        let given = text(headers, "authorization").and_then(|own| own.split_once(' '));
        let is_media = MEDIA.iter().any(|end| request.uri().path().ends_with(end));
        let cookies = headers.get_all(header::COOKIE).iter().map(HeaderValue::as_bytes);
        let mut cookies =
            cookies.flat_map(|all| all.split(|byte| *byte == b';').flat_map(str::from_utf8));
        let cause = match given.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer")) {
            Some((_, token)) if is_same(token.trim(), &secrets.token) => return Ok(()),
            Some(_) => "the token is wrong",
            None if is_media && cookies.any(|own| is_same(own.trim(), &secrets.cookie)) => {
                return Ok(());
            }
            None => "this server needs its token, as the header `Authorization: Bearer TOKEN`",
        };
        Err(Refusal::new(StatusCode::UNAUTHORIZED, cause))
    }

    /// The page's own files hold nothing of the library, and must load for it to ask for the token.
    async fn admit(&self, request: Request, next: Next) -> Result<Response, Refusal> {
        let path = request.uri().path();
        let (is_api, is_status) = (path.starts_with("/api/"), path == "/api/library");
        self.check_source(request.headers(), is_api)?;
        if is_api {
            self.check_token(&request)?;
        }
        let mut response = next.run(request).await;
        if let Some(Secrets { cookie, .. }) = self.secrets.as_ref().filter(|_| is_status) {
            let cookie = format!("{cookie}; Path=/api/tracks; HttpOnly; SameSite=Strict");
            response
                .headers_mut()
                .insert(header::SET_COOKIE, cookie.try_into().map_err(Refusal::fault)?);
        }
        Ok(response)
    }
}

pub async fn check(State(guard): State<Arc<Guard>>, request: Request, next: Next) -> Response {
    let mut response = guard.admit(request, next).await.into_response();
    let headers = response.headers_mut();
    for (name, value) in CONFINING_HEADERS {
        headers.insert(name, HeaderValue::from_static(value));
    }
    headers.entry(header::CACHE_CONTROL).or_insert(HeaderValue::from_static("private, no-cache"));
    response
}
