//! Ballista's scheduler and executor, with bayeslm's functions, each as a process of its own.

use std::net::{Ipv4Addr, SocketAddr, TcpListener, TcpStream};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::Arc;
use std::time::Duration;

use ballista::prelude::{SessionConfigExt, SessionContextExt};
use ballista_core::utils::default_session_builder;
use ballista_executor::executor_process::{ExecutorProcessConfig, start_executor_process};
use ballista_scheduler::cluster::BallistaCluster;
use ballista_scheduler::config::SchedulerConfig;
use ballista_scheduler::scheduler_process::start_server;
use bayeslm_cluster::Result;
use datafusion::execution::SessionState;
use datafusion::prelude::{SessionConfig, SessionContext};

const LOOPBACK: Ipv4Addr = Ipv4Addr::LOCALHOST;

/// The one thing that the scheduler and the executors need from bayeslm.
fn session(config: SessionConfig) -> datafusion::error::Result<SessionState> {
    let mut state = default_session_builder(config)?;
    bayeslm::datafusion::register(&mut state)?;
    Ok(state)
}

pub async fn run_scheduler(port: u16) -> Result<()> {
    let config = SchedulerConfig {
        external_host: LOOPBACK.to_string(),
        bind_host: LOOPBACK.to_string(),
        bind_port: port,
        override_session_builder: Some(Arc::new(session)),
        // The defaults wait three minutes before they give an executor up.
        executor_timeout_seconds: 8,
        expire_dead_executor_interval_seconds: 1,
        no_executors_grace_period_seconds: 2,
        ..SchedulerConfig::default()
    };
    let cluster = BallistaCluster::new_from_config(&config).await?;
    Ok(start_server(cluster, (LOOPBACK, port).into(), Arc::new(config)).await?)
}

pub async fn run_executor([scheduler_port, port, grpc_port]: [u16; 3], folder: &str) -> Result<()> {
    let functions = (&session(SessionConfig::new_with_ballista())?).into();
    let config = ExecutorProcessConfig {
        bind_host: LOOPBACK.to_string(),
        external_host: Some(LOOPBACK.to_string()),
        port,
        grpc_port,
        scheduler_host: LOOPBACK.to_string(),
        scheduler_port,
        vcores: 1,
        work_dir: Some(folder.to_owned()),
        executor_heartbeat_interval_seconds: 1,
        override_function_registry: Some(Arc::new(functions)),
        ..ExecutorProcessConfig::default()
    };
    Ok(start_executor_process(Arc::new(config)).await?)
}

/// Ends this process when the one that started it ends, however that happens.
pub fn end_with_parent() {
    std::thread::spawn(|| {
        let _ = std::io::copy(&mut std::io::stdin(), &mut std::io::sink());
        std::process::exit(0);
    });
}

/// A copy of this program in another role. Dropping it kills it, with no chance to say goodbye.
pub struct Process(Child);

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

impl Process {
    /// Returns once it listens on this port.
    async fn start(arguments: &[String], port: u16) -> Result<Self> {
        let mut command = Command::new(std::env::current_exe()?);
        let mut process = Self(command.args(arguments).stdin(Stdio::piped()).spawn()?);
        while TcpStream::connect((LOOPBACK, port)).is_err() {
            if let Some(status) = process.0.try_wait()? {
                return Err(format!("the {} ended with {status}", arguments[0]).into());
            }
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
        Ok(process)
    }
}

pub struct Executor {
    _process: Process,
    /// Where it writes what it shuffles.
    pub folder: PathBuf,
}

pub struct Cluster {
    pub executors: Vec<Executor>,
    _scheduler: Process,
    address: SocketAddr,
}

impl Cluster {
    pub async fn start(folder: &Path, executors: usize) -> Result<Self> {
        let [port] = free_ports()?;
        let scheduler = Process::start(&["scheduler".to_owned(), port.to_string()], port).await?;
        let mut cluster =
            Self { executors: Vec::new(), _scheduler: scheduler, address: (LOOPBACK, port).into() };
        for k in 0..executors {
            let [flight, grpc] = free_ports()?;
            let folder = folder.join(format!("executor-{k}"));
            std::fs::create_dir(&folder)?;
            let mut arguments = vec!["executor".to_owned(), folder.display().to_string()];
            arguments.extend([port, flight, grpc].map(|port| port.to_string()));
            cluster
                .executors
                .push(Executor { _process: Process::start(&arguments, flight).await?, folder });
        }
        Ok(cluster)
    }

    pub async fn connect(&self, partitions: usize) -> Result<SessionContext> {
        let config = SessionConfig::new_with_ballista()
            .with_target_partitions(partitions)
            // On one machine, executors could otherwise read each other's files.
            .with_ballista_shuffle_reader_force_remote_read(true);
        let url = format!("df://{}", self.address);
        let state = default_session_builder(config)?;
        // Connecting replaces a state's functions, so ours come after it.
        let mut context = SessionContext::remote_with_state(&url, state).await?;
        bayeslm::datafusion::register(&mut context)?;
        Ok(context)
    }
}

fn free_ports<const N: usize>() -> Result<[u16; N]> {
    let mut ports = [0; N];
    let mut held = Vec::new();
    for port in &mut ports {
        let listener = TcpListener::bind((LOOPBACK, 0))?;
        *port = listener.local_addr()?.port();
        held.push(listener);
    }
    Ok(ports)
}
