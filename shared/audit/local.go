package audit

import (
	"cmp"
	"os"
	"os/user"
	"runtime"
	"strconv"
	"strings"
)

// LocalUser is the account that runs this process. A container's often has no name.
func LocalUser() User {
	id, name := strconv.Itoa(os.Getuid()), ""
	if runtime.GOOS == "linux" {
		// For an account that this file lacks, os/user would believe $USER.
		passwd, _ := os.ReadFile("/etc/passwd")
		for line := range strings.Lines(string(passwd)) {
			if fields := strings.Split(line, ":"); len(fields) > 2 && fields[2] == id {
				name = cmp.Or(name, fields[0])
			}
		}
	} else if account, err := user.Current(); err == nil {
		name = account.Username
	}
	return User{Name: cmp.Or(name, "uid "+id), ID: id, Credential: "local"}
}
