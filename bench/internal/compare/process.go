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
	"time"

	"github.com/sluice/sluice/bench/internal/workload"
)

// StatusNoDevice is the exit status of a bench program whose device is missing.
const StatusNoDevice = 3

var errNoDevice = errors.New("no such device here")

// timeout bounds one process, be it a build or a trial.
const timeout = 5 * time.Minute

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
		settings, err := p.exec(ctx, nil, "bash", p.Script, "env", t.settings)
		if err != nil {
			return nil, fmt.Errorf("%w: %w", errNoDevice, err)
		}
		env = append(env, strings.Split(strings.TrimSpace(string(settings)), "\n")...)
	}
	out, err := p.exec(ctx, env, p.Self, "run",
		"-device", t.device, "-tasks", strconv.Itoa(t.tasks), "-replay="+strconv.FormatBool(t.replay), t.workload)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && exit.ExitCode() == StatusNoDevice {
		return nil, fmt.Errorf("%s: %w", t.device, errNoDevice)
	}
	return out, err
}

func (p *processes) peer(ctx context.Context, t trial) ([]byte, error) {
	err, tried := p.built[t.peer]
	if !tried {
		_, err = p.exec(ctx, nil, "bash", p.Script, "build", t.peer)
		p.built[t.peer] = err
	}
	if err != nil {
		return nil, fmt.Errorf("not built (see bench/peers/README.md): %w", err)
	}
	return p.exec(ctx, []string{"TASKS=" + strconv.Itoa(t.tasks)}, "bash", p.Script, t.peer, t.workload)
}

// exec returns a program's output. If it fails, what it said goes to the log, and
// the first line of that into the error.
func (p *processes) exec(ctx context.Context, env []string, name string, args ...string) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	var stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, name, args...)
	cmd.Env = append(append(os.Environ(), "WORKERS="+strconv.Itoa(p.Workers)), env...)
	cmd.Stderr, cmd.WaitDelay = &stderr, time.Second
	out, err := cmd.Output()
	if said := strings.TrimSpace(stderr.String()); err != nil && said != "" {
		fmt.Fprintln(p.Log, said)
		first, _, _ := strings.Cut(said, "\n")
		err = fmt.Errorf("%s (%w)", first, err)
	}
	return out, err
}
