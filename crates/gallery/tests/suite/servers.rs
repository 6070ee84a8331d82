//! PostgreSQL and PgBouncer on loopback. The former's programs are in the folder `CROSSPOSE_POSTGRES`.

use std::net::{TcpListener, TcpStream};
use std::os::unix::fs::{MetadataExt, chown};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use crate::actor::NOBODY;

pub const PASSWORD: &str = "s3cr'et@wo:rd";
pub const URL_PASSWORD: &str = "s3cr'et%40wo%3Ard";

const ACCESS: &str = "
    local all all scram-sha-256
    hostssl all tls_only 127.0.0.1/32 trust
    hostnossl all plain_only 127.0.0.1/32 trust
    hostssl all by_certificate 127.0.0.1/32 cert
    host all tls_only,plain_only,by_certificate 127.0.0.1/32 reject
    host all all 127.0.0.1/32 scram-sha-256
";

fn free_port() -> u16 {
    TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port()
}

pub fn program(name: &str) -> PathBuf {
    Path::new(&std::env::var_os("CROSSPOSE_POSTGRES").unwrap()).join(name)
}

pub struct Server {
    /// Holds the data, the socket and the certificates.
    pub home: tempfile::TempDir,
    pub port: u16,
    /// PostgreSQL refuses to run as root.
    user: Option<u32>,
}

impl Server {
    /// With the superuser `owner`, and without TLS.
    pub fn start() -> Self {
        let home = tempfile::tempdir().unwrap();
        let user = (home.path().metadata().unwrap().uid() == 0).then_some(NOBODY);
        chown(&home, user, user).unwrap();
        let server = Self { home, port: free_port(), user };
        server.write("password", PASSWORD);
        server.run("initdb", "-D data -U owner --pwfile password -A scram-sha-256 -E UTF8 --no-locale --no-sync");
        let settings = format!(
            "port = {}\nlisten_addresses = '127.0.0.1'\nunix_socket_directories = '{}'\nfsync = off\n",
            server.port,
            server.path("")
        );
        server.write("data/postgresql.auto.conf", &settings);
        server.write("data/pg_hba.conf", ACCESS);
        server.resume();
        server
    }

    pub fn path(&self, name: &str) -> String {
        self.home.path().join(name).to_str().unwrap().trim_end_matches('/').into()
    }

    pub fn write(&self, name: &str, contents: &str) {
        std::fs::write(self.path(name), contents).unwrap();
    }

    fn command(&self, program: &Path) -> Command {
        let mut command = Command::new(program);
        self.user.map(|user| command.uid(user).gid(user));
        command.current_dir(&self.home).env_clear().env("HOME", self.home.path());
        command
    }

    pub fn run(&self, name: &str, arguments: &str) {
        let output = self.command(&program(name)).args(arguments.split_whitespace()).output().unwrap();
        assert!(output.status.success(), "{name}: {}", String::from_utf8_lossy(&output.stderr));
    }

    /// Makes `NAME.crt` and `NAME.key`. The certificate is a self-signed authority unless `options` say otherwise.
    pub fn certify(&self, name: &str, common_name: &str, options: &str) {
        let key = "-newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes";
        let files = format!("-keyout {name}.key -out {name}.crt");
        self.run("openssl", &format!("req -x509 {key} -subj /CN={common_name} {files} {options}"));
    }

    /// Makes a certificate that `ca.crt` signs.
    pub fn certify_by_ca(&self, name: &str, common_name: &str, options: &str) {
        let signing = "-CA ca.crt -CAkey ca.key -addext basicConstraints=critical,CA:FALSE";
        self.certify(name, common_name, &format!("{signing} {options}"));
    }

    /// Restarts with TLS, under the certificate of this name. Clients' certificates are checked by `ca.crt`.
    pub fn use_certificate(&self, name: &str) {
        for (setting, file) in
            [("cert", format!("{name}.crt")), ("key", format!("{name}.key")), ("ca", "ca.crt".into())]
        {
            self.sql(&format!("ALTER SYSTEM SET ssl_{setting}_file = '{}'", self.path(&file)));
        }
        self.sql("ALTER SYSTEM SET ssl = on");
        self.stop();
        self.resume();
    }

    pub fn resume(&self) {
        self.run("pg_ctl", "start -w -D data -l log");
    }

    pub fn stop(&self) {
        self.run("pg_ctl", "stop -w -D data -m fast");
    }

    pub fn url_as(&self, user: &str) -> String {
        format!("postgres://{user}:{URL_PASSWORD}@127.0.0.1:{}/postgres", self.port)
    }

    pub fn url(&self) -> String {
        self.url_as("owner")
    }

    pub fn log(&self) -> String {
        std::fs::read_to_string(self.path("log")).unwrap()
    }

    pub fn add_role(&self, name: &str) {
        self.sql(&format!("CREATE ROLE {name} LOGIN PASSWORD $${PASSWORD}$$"));
    }

    /// What psql prints, or its error.
    pub fn try_sql(&self, statement: &str) -> Result<String, String> {
        let output = self.command(&program("psql")).args(["-XAtq", &self.url(), "-c", statement]).output().unwrap();
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).trim().to_owned();
        if output.status.success() { Ok(text(&output.stdout)) } else { Err(text(&output.stderr)) }
    }

    #[track_caller]
    pub fn sql(&self, statement: &str) -> String {
        self.try_sql(statement).unwrap()
    }

    /// Starts PgBouncer in transaction mode, with its other defaults. All of its clients share two connections.
    pub fn start_pooler(&self) -> Pooler {
        let port = free_port();
        self.write("users", &format!("\"owner\" \"{PASSWORD}\"\n"));
        let settings = format!(
            "[databases]\npostgres = host=127.0.0.1 port={}\n[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\n\
             unix_socket_dir =\nauth_type = scram-sha-256\nauth_file = users\npool_mode = transaction\n\
             default_pool_size = 2\n",
            self.port
        );
        self.write("pooler.ini", &settings);
        let mut command = self.command(Path::new("pgbouncer"));
        command.env("PATH", format!("{}:/usr/sbin", std::env::var("PATH").unwrap()));
        let mut process = command.arg("pooler.ini").stderr(Stdio::null()).spawn().expect("install PgBouncer");
        while TcpStream::connect(("127.0.0.1", port)).is_err() {
            assert!(process.try_wait().unwrap().is_none(), "PgBouncer has failed");
            std::thread::sleep(Duration::from_millis(10));
        }
        Pooler { process, url: format!("postgres://owner:{URL_PASSWORD}@127.0.0.1:{port}/postgres") }
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        // It may be stopped already.
        let _ = self.command(&program("pg_ctl")).args(["stop", "-w", "-D", "data", "-m", "immediate"]).output();
    }
}

pub struct Pooler {
    process: Child,
    pub url: String,
}

impl Drop for Pooler {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}
