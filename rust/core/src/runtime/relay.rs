//! A value that passes from each task to the next, such as the number of the line that a file has reached.
//!
//! A task does its slow work first, and only then waits for the value. The task before it began earlier, and is
//! running on another thread, so the wait is short.

use std::sync::mpsc::{Receiver, RecvTimeoutError, SyncSender, sync_channel};

use super::job::{Job, WATCH_EVERY};
use crate::{Error, Result};

pub struct Relay<T>(Receiver<T>);

/// One task's turn with a relay's value.
pub struct Leg<T> {
    from: Receiver<T>,
    to: SyncSender<T>,
}

impl<T> Relay<T> {
    pub fn new(first: T) -> Relay<T> {
        let (sender, receiver) = sync_channel(1);
        sender.send(first).expect("the receiver is still alive");
        Relay(receiver)
    }

    pub fn next_leg(&mut self) -> Leg<T> {
        let (to, next) = sync_channel(1);
        Leg { from: std::mem::replace(&mut self.0, next), to }
    }
}

impl<T> Leg<T> {
    /// Waits for the value, lets `update` change it, and passes it on.
    pub fn run<R>(self, job: &Job, update: impl FnOnce(&mut T) -> Result<R>) -> Result<R> {
        let mut value = loop {
            match self.from.recv_timeout(WATCH_EVERY) {
                Ok(value) => break value,
                Err(RecvTimeoutError::Timeout) => job.check()?,
                // An earlier task has failed, and its error is the one reported.
                Err(RecvTimeoutError::Disconnected) => return Err(Error::Stopped),
            }
        };
        let result = update(&mut value)?;
        // Sending fails only if no later leg wants the value.
        let _ = self.to.send(value);
        Ok(result)
    }
}
