//! Another process that uses a gallery as it is told, one line at a time. It is this test program, run again.
#![allow(unsafe_code, reason = "the standard library cannot fork, change its user or limit its files")]

use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Child, ChildStdin, ChildStdout, Command, Stdio};

use crosspose_gallery::*;

use crate::support::*;

const REPLY: &str = "reply: ";
pub const NOBODY: u32 = 65534;

pub struct Actor {
    child: Child,
    input: Option<ChildStdin>,
    output: BufReader<ChildStdout>,
}

impl Actor {
    /// A process whose environment is these variables alone.
    pub fn with_environment(variables: &[(&str, &str)]) -> Self {
        let mut command = Command::new(std::env::current_exe().unwrap());
        command.args(["--exact", "actor::serve", "--ignored", "--nocapture"]);
        command.env_clear().envs(variables.iter().copied()).env("CROSSPOSE_ACTOR", "1");
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        Self { input: child.stdin.take(), output: BufReader::new(child.stdout.take().unwrap()), child }
    }

    /// A process that has this gallery open.
    pub fn at(location: impl AsRef<Path>) -> Self {
        let mut actor = Self::with_environment(&[]);
        actor.order(&format!("open {}", location.as_ref().display()));
        actor
    }

    pub fn send(&mut self, line: &str) {
        self.input.as_ref().unwrap().write_all(format!("{line}\n").as_bytes()).unwrap();
    }

    /// The next result or error message, unless the process dies first.
    pub fn receive(&mut self) -> Option<std::result::Result<String, String>> {
        let mut lines = (&mut self.output).lines();
        let reply = lines.find_map(|line| Some(line.unwrap().split_once(REPLY)?.1.to_owned()))?;
        Some(reply.strip_prefix("ok ").map(String::from).ok_or(reply))
    }

    pub fn ask(&mut self, line: &str) -> std::result::Result<String, String> {
        self.send(line);
        self.receive().expect("the process died")
    }

    /// Asks for what must succeed.
    #[track_caller]
    pub fn order(&mut self, line: &str) -> String {
        self.ask(line).expect(line)
    }

    pub fn kill(&mut self) {
        self.input = None;
        self.child.kill().unwrap();
        self.child.wait().unwrap();
    }
}

impl Drop for Actor {
    fn drop(&mut self) {
        self.kill();
    }
}

/// Reads the reply to `search`.
pub fn parse_census(reply: &str) -> Census {
    let pairs = reply.split_whitespace().map(|pair| pair.split_once('=').unwrap());
    pairs.map(|(name, count)| (name.into(), count.parse().unwrap())).collect()
}

#[derive(Default)]
struct State {
    gallery: Option<&'static Gallery>,
    snapshot: Option<Snapshot<'static>>,
    writer: Option<Writer<'static>>,
}

impl State {
    fn obey(&mut self, words: &[&str]) -> Result<String> {
        let gallery = || self.gallery.unwrap();
        match *words {
            ["open", location] => self.gallery = Some(Box::leak(Gallery::open(location.as_ref())?.with_index().into())),
            ["add", name, count] => _ = add(gallery(), name, count.parse().unwrap())?,
            ["remove", name] => _ = gallery().remove(&[name])?,
            ["copy", target] => _ = gallery().snapshot()?.copy_to(target.as_ref(), SILENT)?,
            ["search"] => {
                let census = search_all(&gallery().snapshot()?)?;
                return Ok(census.iter().map(|(name, count)| format!("{name}={count} ")).collect());
            }
            ["reencode", width] => {
                let width = width.parse().unwrap();
                let mut writer = gallery().write(SILENT)?;
                writer.reencode(&schema(width), |batch| {
                    batch.iter_mut().for_each(|sample| sample.template.to_mut().resize(width, 0.0));
                    Result::Ok(())
                })?;
                writer.commit()?;
            }
            ["hold"] => self.snapshot = Some(gallery().snapshot()?),
            ["begin", name] => {
                let writer = self.writer.insert(gallery().write(SILENT)?);
                writer.add(&samples(name, 100, WIDTH))?;
            }
            ["commit"] => self.writer.take().unwrap().commit()?,
            ["abandon"] => (self.snapshot, self.writer) = (None, None),
            // SAFETY: these take plain numbers. Only root can change its user, and any other is bound by modes already.
            ["unprivileged"] => unsafe { assert!(libc::geteuid() != 0 || libc::setuid(NOBODY) == 0) },
            // A limit on the size of files makes writes fail part of the way, as a full disk does.
            // SAFETY: the limit lives through the call.
            ["limit", bytes] => unsafe {
                libc::signal(libc::SIGXFSZ, libc::SIG_IGN);
                let limit = libc::rlimit { rlim_cur: bytes.parse().unwrap(), rlim_max: libc::RLIM_INFINITY };
                assert_eq!(libc::setrlimit(libc::RLIMIT_FSIZE, &limit), 0);
            },
            _ => panic!("unknown order {words:?}"),
        }
        Ok(String::new())
    }

    fn answer(&mut self, words: &[&str]) {
        match self.obey(words) {
            Ok(reply) => println!("{REPLY}ok {reply}"),
            Err(error) => println!("{REPLY}{error}"),
        }
    }
}

#[test]
#[ignore = "other tests run this as a process"]
fn serve() {
    if std::env::var_os("CROSSPOSE_ACTOR").is_none() {
        return;
    }
    let mut state = State::default();
    for line in std::io::stdin().lines() {
        let line = line.unwrap();
        // SAFETY: no other thread is at work, and a process that leaves by `_exit` runs no destructor.
        match *line.split(' ').collect::<Vec<_>>() {
            // A child obeys the rest of the line, while its parent waits.
            ["fork", ref words @ ..] => unsafe {
                let child = libc::fork();
                if child == 0 {
                    state.answer(words);
                    libc::_exit(0);
                }
                let mut status = 0;
                libc::waitpid(child, &mut status, 0);
                assert_eq!(status, 0);
            },
            // The parent dies with all that it holds, and its child takes the further orders.
            ["daemonise"] => unsafe {
                if libc::fork() != 0 {
                    libc::_exit(0);
                }
                println!("{REPLY}ok ");
            },
            ref words => state.answer(words),
        }
    }
    // SAFETY: a forked child has no test harness to return to.
    unsafe { libc::_exit(0) }
}
