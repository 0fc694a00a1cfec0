package sidehare_test

import (
	"context"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	sidehare "github.com/sidehare/sidehare/client-stubs/go"
)

const config = `
transports:
  main:
    dsn: in-memory://
    retry_strategy: {max_retries: 1, delay: 10ms}
    options: {queues: {jobs: {}}}
reactive_commons: {app_name: shop}
`

var (
	toJobs   = sidehare.To{Queue: "jobs"}
	fromJobs = sidehare.From{Queue: "jobs"}
)

// scene is a daemon of one test's own, and a client of it.
type scene struct {
	*sidehare.Client
	t       *testing.T
	ctx     context.Context
	folder  string
	process *exec.Cmd
}

func start(t *testing.T, options sidehare.Options) *scene {
	if os.Getenv("SIDEHARE_BINARY") == "" {
		t.Skip("set SIDEHARE_BINARY to the daemon's path")
	}
	t.Parallel()
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	// A URL would read this name otherwise.
	s := &scene{t: t, ctx: ctx, folder: must(os.MkdirTemp("", "a b"))}
	check(os.WriteFile(filepath.Join(s.folder, "config.yaml"), []byte(config), 0o600))
	s.run()
	t.Cleanup(func() {
		cancel()
		if s.Client != nil {
			_ = s.Shutdown(ctx)
		}
		s.kill()
		check(os.RemoveAll(s.folder))
	})
	options.Logger = slog.New(slog.DiscardHandler)
	s.Client = s.connect(options)
	return s
}

func (s *scene) connect(options sidehare.Options) *sidehare.Client {
	options.Address = filepath.Join(s.folder, "s.sock")
	return must(sidehare.Connect(s.ctx, options))
}

func (s *scene) run() {
	s.process = exec.Command(os.Getenv("SIDEHARE_BINARY"), "run", "-c", filepath.Join(s.folder, "config.yaml"))
	s.process.Env = append(os.Environ(), "SIDEHARE_ADDRESS=unix:"+filepath.Join(s.folder, "s.sock"))
	check(s.process.Start())
}

func (s *scene) kill() {
	_ = s.process.Process.Kill()
	_ = s.process.Wait()
}

func (s *scene) take() *sidehare.Delivery {
	receiver := must(s.Receive(s.ctx, sidehare.From{Queue: "jobs", Prefetch: 1}))
	defer receiver.Close()
	delivery := must(receiver.Next(s.ctx))
	delivery.Ack()
	return delivery
}

func (s *scene) eventually(what string, holds func() bool) {
	s.t.Helper()
	for ; !holds(); time.Sleep(5 * time.Millisecond) {
		if s.ctx.Err() != nil {
			s.t.Fatalf("never saw %s", what)
		}
	}
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}
