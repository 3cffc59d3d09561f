package main

import (
	"bufio"
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"maps"
	"net"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"
)

const answerTimeout = 5 * time.Second

// play connects players and prints how many each unit got. With -for they stay, and it fails if one
// of them misses an answer or is moved to another unit.
func play(args []string) error {
	flags := flag.NewFlagSet("arena play", flag.ExitOnError)
	count := flags.Int("n", 1, "how many players")
	network := flags.String("network", "udp", "udp or tcp")
	stay := flags.Duration("for", 0, "how long they stay, unless interrupted")
	_ = flags.Parse(args) // It exits on an error.
	if flags.NArg() != 1 {
		return errors.New("usage: arena play [flags] HOST:PORT")
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()

	var players []*player
	perUnit := map[string]int{}
	for range *count {
		conn, err := net.DialTimeout(*network, flags.Arg(0), answerTimeout)
		if err != nil {
			return err
		}
		p := &player{conn: conn, answers: bufio.NewReader(conn)}
		defer p.leave()
		if err := p.exchange(); err != nil {
			return err
		}
		players = append(players, p)
		perUnit[p.unit]++
	}
	for _, unit := range slices.Sorted(maps.Keys(perUnit)) {
		fmt.Printf("%s\t%d players\n", unit, perUnit[unit])
	}
	if *stay == 0 {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, *stay)
	defer cancel()
	return match(ctx, players)
}

// match keeps the players sending until ctx ends.
func match(ctx context.Context, players []*player) error {
	group, ctx := errgroup.WithContext(ctx)
	for _, p := range players {
		group.Go(func() error {
			for ; ctx.Err() == nil; time.Sleep(50 * time.Millisecond) {
				if err := p.exchange(); err != nil {
					return err
				}
			}
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	packets := 0
	for _, p := range players {
		packets += p.packets
	}
	fmt.Printf("%d players sent %d packets: none was lost, and nobody changed units\n", len(players), packets)
	return nil
}

type player struct {
	conn    net.Conn
	answers *bufio.Reader
	unit    string
	packets int
}

// exchange sends one packet and checks that the same unit as before answers it.
func (p *player) exchange() error {
	if err := p.conn.SetDeadline(time.Now().Add(answerTimeout)); err != nil {
		return err
	}
	p.packets++
	if _, err := fmt.Fprintln(p.conn, p.packets); err != nil {
		return err
	}
	answer, err := p.answers.ReadString('\n')
	if err != nil {
		return err
	}
	unit, _, _ := strings.Cut(answer, " ")
	if p.unit != "" && p.unit != unit {
		return fmt.Errorf("player %s was moved from %s to %s", p.conn.LocalAddr(), p.unit, unit)
	}
	p.unit = unit
	return nil
}

func (p *player) leave() {
	_, _ = io.WriteString(p.conn, bye) // If this is lost, the server times the player out.
	_ = p.conn.Close()
}
