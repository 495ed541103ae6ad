package child

import (
	"os/exec"
	"runtime"
	"syscall"
)

// startTied starts a process that ends when this one does, even by SIGKILL. Call
// release from the same goroutine, once the process has ended.
func startTied(cmd *exec.Cmd) (release func(), err error) {
	// The kernel sends the signal when the starting thread ends, so this goroutine holds on to it.
	runtime.LockOSThread()
	cmd.SysProcAttr.Pdeathsig = syscall.SIGKILL
	return runtime.UnlockOSThread, cmd.Start()
}
