package secret

import (
	"strings"
	"testing"
)

func TestArgs(t *testing.T) {
	for _, c := range [][2]string{
		{"npx|-y|@modelcontextprotocol/server-sequential-thinking@2026.7.1|/home/me/My Projects|--port|8080", ""},
		{"uvx|--from|git+https://github.com/oraios/serena@main|awslabs.aws-documentation-mcp-server@latest|pkg==1.2", ""},
		{"--api-key|${KEY}|--no-auth|serve|--key-file|a.pem|--max-tokens|100|-e|GITHUB_TOKEN|image", ""},
		{"--api-key|hunter2|--token=abc|--accessToken|-x1|--verbose", "--api-key|***|--token=***|--accessToken|***|--verbose"},
		{"npx|-y|-p|typescript|-p|@a/b@1|tsc|-p|./app|-p|8080|-p|127.0.0.1:80:80/tcp|-p8080|-port|1|--user|1000:1000", ""},
		{"mcp/fetch@sha256:abc|npm:pkg@1|owner/repo@main|git@example.com:a/b|/opt/node@20/bin/node|ssh://git@example.com/a", ""},
		{"db|-u|root|-p|Hunter2|-pHunter2|-pHun=ter2|-k|x|--creds|x", "db|-u|root|-p|***|-p***|-p***|-k|***|--creds|***"},
		{"npx|db|-p|hunter|--user|admin:Hunter2|/password:Hunter2", "npx|db|-p|***|--user|admin:***|/password:***"},
		{"sh|-c|db -p Hunter2 -e a=b", "sh|-c|db -p *** -e a=***"},
		{"root:Hunter2@tcp(db:3306)/app|scott/tiger@db:1521/orcl", "root:***@tcp(db:3306)/app|scott/***@db:1521/orcl"},
		{"--url=jdbc:oracle:thin:scott/tiger@db:1521/x", "--url=jdbc:oracle:thin:scott/***@db:1521/x"},
		{"redis://Hunter2@db|postgresql://u:1234/abc@db/app", "redis://***@db|postgresql://u:***@db/app"},
		{"-e|sf_id=x|-eQQ=x|Server=db;Password=Hunter2 more;User=me", "-e|sf_id=***|-eQQ=***|Server=db;Password=***;User=me"},
		{"https://hooks.slack.com/services/T01/B01/abcdefghijklmnopqrstuvwX", "https://hooks.slack.com/services/T01/B01/***"},
		{"--key|${KEY:-hunter2}", "--key|***"},
		{"-e|DB=hunter2|--env=A=b", "-e|DB=***|--env=A=***"},
		{"--header|X-Team: a b|-H|Authorization:Bearer abc", "--header|X-Team: ***|-H|Authorization:***"},
		{"postgres://me:p@s/s@db:5432/app?ssl=1", "postgres://me:***@db:5432/app?ssl=***"},
		{`--config|{"apiKey":"two words","n":1}`, `--config|{"apiKey":"***","n":1}`},
		{"-c|TOKEN=abc server --password xyz", "-c|TOKEN=***"},
		{"-c|exec server --password xyz -v", "-c|exec server --password *** -v"},
		{"Server=db;Password=a=b;User=me", "Server=db;Password=***;User=me"},
		{"ghp_abcdefghijklmnop|0b1f3c52-7d1e-4a55-9c11-2f6f1f0f9a77|q8Zr2LmX0pVt7KwB4nYc", "***|***|***"},
	} {
		want := c[1]
		if want == "" {
			want = c[0]
		}
		if got := strings.Join(Args(strings.Split(c[0], "|")), "|"); got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
}

func TestURL(t *testing.T) {
	for u, want := range map[string]string{
		"https://example.com:8443/@me/mcp":                 "https://example.com:8443/@me/mcp",
		"https://hunter2@example.com/mcp?k=v&bare#t=1":     "https://***@example.com/mcp?k=***&***#t=***",
		"https://example.com/s/q8Zr2LmX0pVt7KwB4nYc/mcp":   "https://example.com/s/***/mcp",
		"https://example.com/mcp?user=me@example.com&k=ab": "https://example.com/mcp?user=***&k=***",
	} {
		if got := URL(u); got != want {
			t.Errorf("URL(%s) = %s, want %s", u, got, want)
		}
	}
}

func TestText(t *testing.T) {
	env := []string{"PWD=/work", "MY_TOKEN=opensesame", "DB=mysql://me:swordfish@db", "HOME=/home/me"}
	got := Text("in /work, /home/me: opensesame, swordfish and hunter2 refused\nAuthorization: Bearer abc.def\n", env, []string{"--key", "hunter2"})
	if want := "in /work, /home/me: ***, *** and *** refused\nAuthorization: Bearer ***\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestPrintable(t *testing.T) {
	if got, want := Printable("a\x1b[2J\r\n\tb\r\u009b\u202eé"), "a�[2J\n\tb���é"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func FuzzText(f *testing.F) {
	f.Add(`{"token":""} a://b:c@d?e`, "-H")
	f.Fuzz(func(t *testing.T, text, arg string) {
		if got := Text(text+"opensesame", []string{"TOKEN=opensesame"}, []string{arg, text}); strings.Contains(got, "opensesame") {
			t.Errorf("leaked: %q", got)
		}
	})
}
