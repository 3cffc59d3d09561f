// Package handover makes sure that one agent at a time serves a node, also during a rollout.
//
// The agent that serves holds a file lock. A new agent asks it over a Unix socket to step down. The old one then
// stands by until it is stopped, so that it can take the node back if its successor fails to start.
package handover
