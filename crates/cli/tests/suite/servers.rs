//! PostgreSQL servers on loopback, started from the programs in the folder `CROSSPOSE_POSTGRES`.

use std::net::TcpListener;
use std::os::unix::fs::{MetadataExt, chown};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;

pub const PASSWORD: &str = "s3cr'et@word";
const NOBODY: u32 = 65534;

pub struct Server {
    home: tempfile::TempDir,
    pub port: u16,
    /// PostgreSQL refuses to run as root.
    user: Option<u32>,
}

impl Server {
    /// With a password, and a self-signed certificate for localhost.
    pub fn start() -> Self {
        let (home, port) =
            (tempfile::tempdir().unwrap(), TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port());
        let user = (home.path().metadata().unwrap().uid() == 0).then_some(NOBODY);
        std::fs::write(home.path().join("password"), PASSWORD).unwrap();
        chown(&home, user, user).unwrap();
        let server = Self { home, port, user };
        server.run("initdb", "-D data -U owner --pwfile password -A scram-sha-256 -E UTF8 --no-locale --no-sync");
        server.run(
            "openssl",
            "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -subj /CN=localhost -keyout data/server.key \
             -out data/server.crt -addext subjectAltName=DNS:localhost -addext basicConstraints=critical,CA:FALSE",
        );
        let settings = format!(
            "port = {port}\nlisten_addresses = '127.0.0.1'\nunix_socket_directories = ''\nssl = on\nfsync = off\n"
        );
        std::fs::write(server.home.path().join("data/postgresql.auto.conf"), settings).unwrap();
        server.resume();
        server
    }

    fn command(&self, program: &str) -> Command {
        let mut command = Command::new(Path::new(&std::env::var_os("CROSSPOSE_POSTGRES").unwrap()).join(program));
        self.user.map(|user| command.uid(user).gid(user));
        command.current_dir(&self.home).env("HOME", self.home.path());
        command
    }

    fn run(&self, program: &str, arguments: &str) {
        let output = self.command(program).args(arguments.split_whitespace()).output().unwrap();
        assert!(output.status.success(), "{program}: {}", String::from_utf8_lossy(&output.stderr));
    }

    pub fn resume(&self) {
        self.run("pg_ctl", "start -w -D data -l log");
    }

    pub fn stop(&self) {
        self.run("pg_ctl", "stop -w -D data -m fast");
    }

    pub fn url(&self) -> String {
        format!("postgres://owner:{}@127.0.0.1:{}/postgres", PASSWORD.replace('@', "%40"), self.port)
    }

    pub fn log(&self) -> String {
        std::fs::read_to_string(self.home.path().join("log")).unwrap()
    }

    pub fn certificate(&self) -> PathBuf {
        self.home.path().join("data/server.crt")
    }

    /// Runs a script that `pg_dump` wrote.
    pub fn restore(&self, dump: &str) {
        std::fs::write(self.home.path().join("dump.sql"), dump).unwrap();
        self.run("psql", &format!("-X {} -v ON_ERROR_STOP=1 -f dump.sql", self.url()));
    }

    pub fn sql(&self, statement: &str) -> String {
        let output = self.command("psql").args(["-XAt", &self.url(), "-c", statement]).output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap().trim().into()
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        // It may be stopped already.
        let _ = self.command("pg_ctl").args(["stop", "-w", "-D", "data", "-m", "immediate"]).output();
    }
}
