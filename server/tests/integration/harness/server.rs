//! A `holdpoint serve` that can be stopped, killed and started again at the same address.

use nix::sys::signal::Signal;
use tokio::net::TcpSocket;

use super::{Client, Database, PASSWORD, Ran, Running, Shell, until};

pub struct Server {
    /// Such as `http://127.0.0.1:40000`. It is known before the server starts.
    pub url: String,
    process: Option<Running>,
    pub database: Database,
    shell: Shell,
    line: String,
    /// Bound but never listening, so that nothing else takes the port while the server is down.
    _port: TcpSocket,
}

impl Server {
    /// A running server on a new [`Database::seeded`].
    pub fn seeded() -> Self {
        Self::on(&Database::seeded()).started()
    }

    /// A server that has not started yet. Several can share a database.
    pub fn on(database: &Database) -> Self {
        let port = TcpSocket::new_v4().unwrap();
        port.set_reuseaddr(true).unwrap();
        port.bind(([0, 0, 0, 0], 0).into()).unwrap();
        let address = format!("127.0.0.1:{}", port.local_addr().unwrap().port());
        Self {
            url: format!("http://{address}"),
            process: None,
            database: database.clone(),
            shell: database.shell().with(&[("HOLDPOINT_LISTEN", &address)]),
            line: "exec holdpoint serve".to_owned(),
            _port: port,
        }
    }

    /// Starts it by another line of bash than `exec holdpoint serve`, such as one with options.
    pub fn run_as(self, line: &str) -> Self {
        Self { line: line.to_owned(), ..self }
    }

    /// Gives it more environment variables.
    pub fn with(self, variables: &[(&str, &str)]) -> Self {
        Self { shell: self.shell.with(variables), ..self }
    }

    pub fn started(mut self) -> Self {
        self.start();
        self
    }

    /// Returns once it answers.
    pub fn start(&mut self) {
        let (probe, mut process) = (self.anonymous(), self.shell.spawn(&self.line));
        until("the server to answer", || {
            assert!(!process.has_ended(), "the server did not start");
            probe.try_send(probe.request("GET", "/healthz")).is_ok()
        });
        self.process = Some(process);
    }

    /// Asks it to stop, and waits until it has.
    pub fn stop(&mut self) -> Ran {
        self.process().signal(Signal::SIGTERM);
        self.process().wait()
    }

    pub fn kill(&mut self) {
        self.process = None;
    }

    pub fn process(&mut self) -> &mut Running {
        self.process.as_mut().expect("the server has started")
    }

    /// What it has written since it last started.
    pub fn log(&self) -> String {
        self.process.iter().flat_map(Running::output).collect()
    }

    /// A browser in which nobody has signed in.
    pub fn anonymous(&self) -> Client {
        Client::new(&self.url, None)
    }

    /// A browser in which a seeded user has signed in.
    pub fn browser(&self, user: &str) -> Client {
        let browser = self.anonymous();
        browser.sign_in(user, PASSWORD).is(303);
        browser
    }

    /// An API client with the token of a seeded user, or with `ci` or `other-ci`.
    pub fn token(&self, name: &str) -> Client {
        Client::new(&self.url, Some(&Database::token(name)))
    }

    /// A shell with this server, its database, the project `agent` and a seeded token.
    pub fn shell(&self, token: &str) -> Shell {
        self.database.shell().with(&[
            ("HOLDPOINT_URL", &self.url),
            ("HOLDPOINT_TOKEN", &Database::token(token)),
            ("HOLDPOINT_PROJECT", "agent"),
        ])
    }
}
