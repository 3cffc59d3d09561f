//go:build !linux

package main

import "github.com/spf13/cobra"

func nodeCommands() []*cobra.Command { return nil }
