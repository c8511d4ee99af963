package compare

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/sluice/sluice/bench/internal/workload"
)

// StatusNoDevice is the exit status of a bench program whose device is missing.
const StatusNoDevice = 3

var errNoDevice = errors.New("no such device here")

// scriptTimeout bounds what the peers' script does besides trials, such as a build.
const scriptTimeout = 5 * time.Minute

// processes launches trials.
type processes struct {
	Config
	built map[string]error // by peer
}

func (p *processes) run(ctx context.Context, t trial) (result workload.Result, err error) {
	t.tasks = cmp.Or(p.Tasks, t.tasks)
	var out []byte
	if t.peer == "" {
		out, err = p.sluice(ctx, t)
	} else {
		out, err = p.peer(ctx, t)
	}
	switch malformed := json.Unmarshal(out, &result); {
	case malformed == nil && result.Error != "":
		return result, errors.New(result.Error)
	case malformed == nil && !result.OK:
		return result, errors.New("wrong answer")
	case malformed != nil && err == nil:
		return result, fmt.Errorf("reading its output: %w", malformed)
	}
	return result, err
}

func (p *processes) sluice(ctx context.Context, t trial) ([]byte, error) {
	env := []string{"GOMAXPROCS=" + strconv.Itoa(p.Workers)}
	if t.settings != "" {
		settings, err := p.exec(ctx, scriptTimeout, nil, "bash", p.Script, "env", t.settings)
		if err != nil {
			return nil, fmt.Errorf("%w: %w", errNoDevice, err)
		}
		env = append(env, strings.Split(strings.TrimSpace(string(settings)), "\n")...)
	}
	out, err := p.exec(ctx, p.Timeout, env, p.Self, "run",
		"-device", t.device, "-tasks", strconv.Itoa(t.tasks), "-replay="+strconv.FormatBool(t.replay), t.workload)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && exit.ExitCode() == StatusNoDevice {
		return nil, fmt.Errorf("%s: %w", t.device, errNoDevice)
	}
	return out, err
}

func (p *processes) peer(ctx context.Context, t trial) ([]byte, error) {
	err, tried := p.built[t.peer]
	if !tried {
		_, err = p.exec(ctx, scriptTimeout, nil, "bash", p.Script, "build", t.peer)
		p.built[t.peer] = err
	}
	if err != nil {
		return nil, fmt.Errorf("not built (see bench/peers/README.md): %w", err)
	}
	// The script stops a peer that hangs, which would outlive the script if we stopped that.
	env := []string{"TASKS=" + strconv.Itoa(t.tasks), fmt.Sprintf("TIMEOUT=%f", p.Timeout.Seconds())}
	return p.exec(ctx, p.Timeout+2*time.Second, env, "bash", p.Script, t.peer, t.workload)
}

// exec returns a program's output. If it fails, what it said goes to the log, and
// the first line of that into the error.
func (p *processes) exec(ctx context.Context, timeout time.Duration, env []string, name string, args ...string) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	var stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, name, args...)
	cmd.Env = append(append(os.Environ(), "WORKERS="+strconv.Itoa(p.Workers)), env...)
	cmd.Stderr, cmd.WaitDelay = &stderr, time.Second
	timedOut := func() bool { return errors.Is(ctx.Err(), context.DeadlineExceeded) }
	cmd.Cancel = func() error {
		if timedOut() {
			return cmd.Process.Signal(syscall.SIGQUIT) // so that Go says where it hangs
		}
		return cmd.Process.Kill()
	}
	out, err := cmd.Output()
	if said := strings.TrimSpace(stderr.String()); err != nil && said != "" {
		fmt.Fprintln(p.Log, said)
		first, _, _ := strings.Cut(said, "\n")
		err = fmt.Errorf("%s (%w)", first, err)
	}
	if err != nil && timedOut() {
		err = fmt.Errorf("stopped after %v", timeout)
	}
	return out, err
}
