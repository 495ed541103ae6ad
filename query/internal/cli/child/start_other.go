//go:build !linux

package child

import (
	"errors"
	"fmt"
	"os/exec"
	"strconv"
	"syscall"
)

// startTied starts a process that ends when this one does, even by SIGKILL. Call
// release once the process has ended.
func startTied(cmd *exec.Cmd) (release func(), err error) {
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	// Only Linux can signal a parent's death. Here a shell waits for a line from
	// release. If this process dies first, the shell's input ends and it kills the child.
	watcher := exec.Command("/bin/sh", "-c", `read line || kill -KILL "$0"`, strconv.Itoa(cmd.Process.Pid))
	watcher.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	alive, err := watcher.StdinPipe()
	if err == nil {
		err = watcher.Start()
	}
	if err != nil {
		return nil, errors.Join(err, cmd.Process.Kill())
	}
	return func() {
		fmt.Fprintln(alive)
		_ = watcher.Wait()
	}, nil
}
