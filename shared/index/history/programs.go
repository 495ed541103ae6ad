package history

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strings"
)

var (
	// readers change no file that they name, but by a redirection.
	readers = wordSet(`: [ . source true false test echo printf read set export unset exit return sleep wait kill pwd which type date
		whoami id uname hostname printenv ps df du ls ll dir tree stat file basename dirname realpath readlink
		cat bat tac head tail less more nl wc od xxd hexdump strings cut tr uniq column paste comm fold rev seq jq
		grep egrep fgrep zgrep rg ag ack fd zcat diff cmp md5sum sha1sum sha256sum shasum cksum lsof pgrep`)
	// runners read the files that they name, and may write others. Some are such only with a subcommand.
	runners = wordSet(`pytest jest vitest mocha mypy pyright pylint flake8 shellcheck gh
		go:test go:vet go:run go:list go:doc npm:test pnpm:test yarn:test cargo:test cargo:check`)
	// taskRunners take the names of tasks, packages or hosts, so a bare word of theirs is no path.
	taskRunners = wordSet(`make just npm pnpm yarn go cargo pip pip3 uv poetry mvn gradle gradlew dotnet docker kubectl helm terraform
		apt apt-get brew systemctl ssh aws gcloud az`)
	removers     = wordSet("rm unlink rmdir rimraf")
	gitReaders   = wordSet("status diff log show blame grep ls-files ls-tree cat-file rev-parse check-ignore add branch remote fetch push tag")
	interpreters = wordSet("python python3 node ruby perl php deno bun tsx ts-node")
	// wrappers run the rest of their words. Each has the letters of its options that take a value.
	wrappers = map[string]string{
		"sudo": "ugCDhpRT", "doas": "u", "env": "uS", "command": "", "exec": "a", "nohup": "", "time": "fo", "nice": "n",
		"timeout": "sk", "xargs": "adEILnPs", "npx": "p",
	}
	// valued has the same for the programs whose operands are told apart.
	valued = map[string]string{
		"cp": "tS", "mv": "tS", "ln": "tS", "install": "tmog", "rsync": "ef", "scp": "iPoF", "sed": "efl", "perl": "eEIM", "truncate": "sr",
		"touch": "dtr", "mkdir": "m", "sort": "oktST", "curl": "oHdXuAFT", "wget": "O", "restore": "s", "clean": "e", "git": "Cc",
		"python": "cmW", "python3": "cmW", "node": "epr", "ruby": "er", "php": "r",
	}
	// longValued are the long options whose value may be the next word.
	longValued = wordSet("--target-directory --exclude --include --exclude-from --files-from --filter --expression --output --source --size --eval")
)

var prelude = regexp.MustCompile(`^(?:\w+=|[\d.]+[smh]?$)`)

// unwrap takes away sudo and its like, with their variables and durations.
func unwrap(words []word) (program string, args []word) {
	for len(words) > 0 {
		program, args = path.Base(strings.TrimPrefix(words[0].text, `\`)), words[1:]
		letters, ok := wrappers[program]
		if !ok {
			return program, args
		}
		in := parse(args, letters, true)
		if program == "command" && in.has("-v", "-V") {
			break
		}
		for words = in.operands; len(words) > 0 && prelude.MatchString(words[0].text); {
			words = words[1:]
		}
	}
	return ":", nil
}

// run notes what a program does to the paths among its words. Input is its here-document.
func (s *shell) run(words []word, input string, piped bool) {
	program, args := unwrap(words)
	in := parse(args, valued[program], program == "git")
	if !piped {
		s.listed = listing{program, args}
	} else if slices.Contains(words[:len(words)-len(args)], word{text: "xargs"}) && mayWrite(program, &in) {
		s.actOn(s.listed, program)
		s.listed = listing{}
	}
	if readers[program] || in.has("--help", "--version", "--dry-run") || s.edits(program, &in) {
		return
	}
	switch {
	case program == "cd" || program == "pushd" || program == "popd":
		s.changeDir(program, &in)
	case program == "apply_patch":
		s.patch(in.first() + input)
	case program == "git":
		s.git(&in)
	case program == "find":
		s.find(args)
	case program == "sh" || program == "bash" || program == "zsh":
		defer s.keepDir()()
		if in.has("-c") || len(in.operands) == 0 {
			s.script(cmp.Or(in.first(), input))
		} else {
			s.acts = true
			s.mention(in.after(1)...)
		}
	case interpreters[program]:
		s.interpret(&in, input)
	case runners[program] || runners[program+":"+in.first()]:
		s.acts = true
	case taskRunners[program]:
		s.acts = true
		s.mention(args...)
	default:
		s.acts = true
		s.name(args...)
	}
}

// edits handles the programs whose words show what they change, and reports whether this is one.
func (s *shell) edits(program string, in *invocation) bool {
	recursive := in.has("-r", "-R", "--recursive")
	op, operands := Modify, in.operands
	switch program {
	case "rm", "unlink", "rmdir", "rimraf":
		op, recursive = Delete, recursive || program == "rimraf"
	case "mv", "cp", "install", "ln", "scp", "rsync":
		s.transfer(program, in)
		return true
	case "tee":
		op = Write
	case "touch", "mkdir":
		op, recursive = Unknown, false
	case "truncate":
		recursive = false
	case "chmod", "chown", "chgrp":
		// A mode such as -x reads as an option.
		if recursive = in.has("-R", "--recursive"); len(operands) > 1 && !in.has("-x", "-w", "--reference") {
			operands = operands[1:]
		}
	case "sed", "perl":
		if !in.has("-i", "--in-place") {
			return program == "sed"
		}
		// The sed of macOS takes an empty suffix as a word of its own.
		operands, recursive = slices.DeleteFunc(slices.Clone(operands), func(w word) bool { return w.text == "" }), false
		if len(operands) > 0 && !in.has("-e", "-f", "--expression") {
			operands = operands[1:]
		}
	case "awk", "gawk":
		return !in.has("-i")
	case "sort", "curl", "wget":
		output, _ := in.value("--output", map[bool]string{false: "-o", true: "-O"}[program == "wget"])
		op, operands, recursive = Write, []word{output}, false
	default:
		return false
	}
	s.acts = s.acts || len(operands) == 0
	s.add(op, recursive, operands...)
	return true
}

// transfer is for the programs that take sources and a destination.
func (s *shell) transfer(program string, in *invocation) {
	if program == "rsync" && in.has("-n") {
		return
	}
	s.acts = true
	sources := in.operands
	to, into := in.value("--target-directory")
	if strings.Contains(valued[program], "t") && !into {
		to, into = in.value("-t")
	}
	if !into {
		if len(sources) < 2 {
			return
		}
		sources, to = sources[:len(sources)-1], sources[len(sources)-1]
		into = len(sources) > 1 || sources[0].pattern || strings.HasSuffix(to.text, "/") || strings.Trim(path.Base(to.text), ".~") == ""
	}
	for _, from := range sources {
		if s.left < 0 {
			return
		}
		if program == "mv" {
			s.add(Move, true, from)
		}
		// A source without an extension may be a directory, whose files then all arrive.
		tree := (path.Ext(from.text) == "" || path.Base(from.text) == ".") && (program == "mv" || in.has("-r", "-R", "-a", "--recursive", "--archive"))
		inside := word{path.Join(to.text, path.Base(from.text)), to.pattern || from.pattern, to.adrift}
		switch {
		case program == "rsync" && strings.HasSuffix(from.text, "/"):
			s.add(Write, true, to)
		case into:
			s.add(Write, tree, inside)
		default:
			s.add(Write, tree, to)
			// The destination may be a directory.
			if path.Ext(to.text) == "" && path.Ext(from.text) != "" {
				s.add(Unknown, false, inside)
			}
		}
	}
}

func (s *shell) git(global *invocation) {
	defer s.keepDir()()
	if dir, ok := global.value("-C"); ok && s.spend(len(s.dir.text)) {
		s.dir = s.within(dir)
	}
	command := global.first()
	in := parse(global.after(1), valued[command], false)
	if gitReaders[command] || in.has("-n", "--dry-run", "--cached", "--help") {
		return
	}
	s.acts = true
	switch command {
	case "rm", "mv":
		s.edits(command, &in)
	case "restore":
		if !in.has("--staged", "-S") || in.has("--worktree", "-W") {
			s.add(Write, true, in.operands...)
		}
	case "checkout", "stash":
		if in.dashes >= 0 {
			s.add(Write, true, in.after(in.dashes)...)
		} else if command == "checkout" && !in.has("-b", "-B") {
			s.mention(in.operands...)
		}
	case "clean":
		s.add(Unknown, true, in.operands...)
	}
}

var (
	literal = regexp.MustCompile("[\"'`]([^\"'`\\s]+)[\"'`]")
	// writing is in nearly every script that changes a file.
	writing = regexp.MustCompile(`(?i)write|["'][wax]b?\+?["']|remove|unlink|rename|rm(?:tree|dir|Sync|\()|move|copy|dump|save|to_csv|system|subprocess`)
)

// interpret takes the paths that a program is given, and those in a script that is part of the command.
func (s *shell) interpret(in *invocation, input string) {
	s.acts = true
	code, inline := in.value("-c", "-e", "--eval")
	if module, ok := in.value("-m"); ok && runners[module.text] {
		return
	} else if inline || ok {
		s.mention(in.operands...)
	} else {
		s.mention(in.after(1)...)
	}
	if script := code.text + input; writing.MatchString(script) {
		for _, match := range literal.FindAllStringSubmatch(script, -1) {
			s.mention(word{text: match[1]})
		}
	}
}
