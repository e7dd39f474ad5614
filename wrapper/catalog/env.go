package catalog

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"lazymcp/internal/environ"
)

// Environment returns the facts of an environment, sorted. It leaves out what differs
// between terminals and sessions, and the names in ignore, which may end in *.
func Environment(env, ignore []string) []Fact {
	facts := make([]Fact, 0, len(env))
	for _, pair := range env {
		name, value, _ := strings.Cut(pair, "=")
		name = environ.Fold(name)
		if name == "" || isSessionVariable(name) || isIncidental(name) ||
			slices.ContainsFunc(ignore, func(pattern string) bool { return matches(pattern, name) }) {
			continue
		}
		if name == "PATH" {
			value = stablePath(value)
		}
		facts = append(facts, Fact{"$" + name, value})
	}
	slices.SortStableFunc(facts, func(a, b Fact) int { return strings.Compare(a.Name, b.Name) })
	return facts
}

func matches(pattern, name string) bool {
	pattern = environ.Fold(pattern)
	prefix, wild := strings.CutSuffix(pattern, "*")
	return name == pattern || wild && strings.HasPrefix(name, prefix)
}

// stableFolder returns what a folder on PATH stands for. One that is made anew for each
// process stands for nothing; a version manager's per-shell link stands for its target.
func stableFolder(folder string) string {
	switch slashed := filepath.ToSlash(folder); {
	case strings.Contains(slashed, "/tmp/arg0"), strings.Contains(slashed, "/codex-arg0"):
		return ""
	case strings.Contains(slashed, "/fnm_multishells/"):
		if target, err := filepath.EvalSymlinks(folder); err == nil {
			return target
		}
	}
	return folder
}

// stablePath also drops repeats, which nested shells add and which change no lookup.
func stablePath(path string) string {
	var folders []string
	for _, folder := range filepath.SplitList(path) {
		if stable := stableFolder(folder); (stable != "" || folder == "") && !slices.Contains(folders, stable) {
			folders = append(folders, stable)
		}
	}
	return strings.Join(folders, string(os.PathListSeparator))
}

// WithoutSession returns an environment for a process that serves several sessions, and
// so must not get one session's ids, sockets, tokens or temporary folders.
func WithoutSession(env []string) []string {
	env = without(env, isSessionVariable)
	for i, pair := range env {
		if path, ok := strings.CutPrefix(pair, "PATH="); ok {
			env[i] = "PATH=" + stablePath(path)
		}
	}
	return env
}

// WithoutDirectory returns an environment that does not say which project it came from.
func WithoutDirectory(env []string) []string { return without(env, isDirectoryVariable) }

func without(env []string, unwanted func(name string) bool) []string {
	return slices.DeleteFunc(slices.Clone(env), func(pair string) bool {
		name, _, _ := strings.Cut(pair, "=")
		return unwanted(name)
	})
}

// isSessionVariable reports whether a client sets a variable anew for each of its sessions.
func isSessionVariable(name string) bool {
	switch name {
	case "CLAUDE_CODE_SESSION_ID", "CLAUDE_CODE_LAUNCHED_BY_SESSION_IDS", "CLAUDE_CODE_MESSAGING_SOCKET",
		"CLAUDE_CODE_MESSAGING_TOKEN", "CLAUDE_CODE_CHILD_NOTES_DIR", "CLAUDE_CODE_SSE_PORT", "CLAUDE_SESSION_ID",
		"CLAUDE_ENV_FILE", "CLAUDE_PID", "CODEX_THREAD_ID", "CODEX_SESSION_ID", "CURSOR_TRACE_ID", "OPENCODE_PID",
		"OPENCODE_RUN_ID", "GEMINI_SESSION_ID", "GEMINI_CLI_IDE_SERVER_PORT", "GEMINI_CLI_IDE_AUTH_TOKEN",
		"GEMINI_CLI_IDE_PID", "VSCODE_IPC_HOOK", "VSCODE_IPC_HOOK_CLI", "VSCODE_GIT_IPC_HANDLE",
		"VSCODE_GIT_IPC_AUTH_TOKEN", "VSCODE_NONCE", "VSCODE_PID":
		return true
	}
	return false
}

func isDirectoryVariable(name string) bool {
	switch name {
	case "PWD", "OLDPWD", "INIT_CWD", "CLAUDE_PROJECT_DIR", "GEMINI_PROJECT_DIR", "GEMINI_CLI_IDE_WORKSPACE_PATH", "WORKSPACE_FOLDER_PATHS":
		return true
	}
	return false
}

// isIncidental reports whether a variable only describes the terminal, shell or editor
// that the client runs in. Anything that could be a credential or choose a target, such
// as SSH_AUTH_SOCK, DISPLAY or VIRTUAL_ENV, must stay off this list.
func isIncidental(name string) bool {
	switch name {
	case // terminals
		"TERM", "COLORTERM", "COLORFGBG", "COLUMNS", "LINES", "TERMINFO", "TERMINFO_DIRS", "TERMCAP", "TERM_PROGRAM",
		"TERM_PROGRAM_VERSION", "TERM_SESSION_ID", "TERM_FEATURES", "TERMINAL_EMULATOR", "LC_TERMINAL", "LC_TERMINAL_VERSION",
		"TTY", "GPG_TTY", "WINDOWID", "WINDOWPATH", "VTE_VERSION", "XTERM_VERSION", "XTERM_SHELL", "XTERM_LOCALE", "TILIX_ID",
		"WT_SESSION", "WT_PROFILE_ID", "WSL_INTEROP", "SESSIONNAME", "SHELL_SESSION_ID", "NO_COLOR", "FORCE_COLOR", "CLICOLOR",
		"LS_COLORS", "LSCOLORS",
		// multiplexers
		"TMUX", "TMUX_PANE", "TMUX_PLUGIN_MANAGER_PATH", "STY", "WINDOW", "ZELLIJ",
		// logins and desktops
		"SSH_CLIENT", "SSH_CONNECTION", "SSH_TTY", "SSH_AGENT_PID", "XDG_SESSION_ID", "XDG_VTNR", "XDG_ACTIVATION_TOKEN",
		"DESKTOP_STARTUP_ID", "INVOCATION_ID", "JOURNAL_STREAM", "SYSTEMD_EXEC_PID", "MANAGERPID", "MANAGERPIDFDID",
		"MEMORY_PRESSURE_WATCH", "MEMORY_PRESSURE_WRITE", "GIO_LAUNCHED_DESKTOP_FILE", "GIO_LAUNCHED_DESKTOP_FILE_PID",
		"SECURITYSESSIONID", "LaunchInstanceID", "XPC_SERVICE_NAME", "XPC_FLAGS", "__CFBundleIdentifier", "COMMAND_MODE",
		// shells and prompts
		"_", "SHLVL", "OLDPWD", "PS1", "PS2", "PS3", "PS4", "PROMPT", "RPROMPT", "PROMPT_COMMAND", "HISTFILE", "HISTSIZE",
		"HISTCONTROL", "SHELL_PID", "CMD_DURATION_MS", "LAST_EXIT_CODE", "ATUIN_SESSION", "ATUIN_HISTORY_ID",
		"MCFLY_SESSION_ID", "MCFLY_HISTORY", "STARSHIP_SESSION_KEY", "STARSHIP_SHELL", "QTERM_SESSION_ID",
		// version managers' bookkeeping; what they select shows in PATH
		"FNM_MULTISHELL_PATH", "NVM_CD_FLAGS", "DIRENV_DIFF", "DIRENV_DIR", "DIRENV_FILE", "DIRENV_WATCHES", "MISE_SHELL",
		"PYENV_SHELL", "RBENV_SHELL", "NODENV_SHELL", "CONDA_SHLVL", "CONDA_PROMPT_MODIFIER", "VIRTUAL_ENV_PROMPT",
		// editors
		"INSIDE_EMACS", "VIM_TERMINAL", "VIM_SERVERNAME", "NVIM_LOG_FILE", "ZED_TERM", "CHROME_CRASHPAD_PIPE_NAME",
		"VSCODE_INJECTION", "VSCODE_CWD", "VSCODE_CODE_CACHE_PATH", "VSCODE_NLS_CONFIG", "VSCODE_SHELL_INTEGRATION",
		"VSCODE_CRASH_REPORTER_PROCESS_TYPE", "VSCODE_PROCESS_TITLE", "VSCODE_DEBUGPY_ADAPTER_ENDPOINTS",
		// clients
		"AI_AGENT", "CLAUDE_CODE_ENTRYPOINT", "CLAUDE_CODE_EXECPATH", "CLAUDE_CODE_VERSION", "CLAUDE_AGENT_SDK_VERSION":
		return true
	}
	for _, prefix := range [...]string{
		"ITERM_", "KITTY_", "WEZTERM_", "ALACRITTY_", "GHOSTTY_", "KONSOLE_", "GNOME_TERMINAL_", "TERMINATOR_", "WARP_TERMINAL_",
		"WARP_IS_", "CONEMU", "ZELLIJ_", "BYOBU_", "CMUX_", "P9K_", "_P9K_", "POSH_", "__MISE_", "__fish_", "_INTELLIJ_", "EFC_",
	} {
		if strings.HasPrefix(name, prefix) {
			return true
		}
	}
	return false
}
