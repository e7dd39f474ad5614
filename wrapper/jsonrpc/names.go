package jsonrpc

import "slices"

// Methods of MCP that lazymcp acts on. All others pass through unread.
const (
	Discover    = "server/discover"
	Initialize  = "initialize"
	Ping        = "ping"
	SetLevel    = "logging/setLevel"
	Listen      = "subscriptions/listen"
	Subscribe   = "resources/subscribe"
	Unsubscribe = "resources/unsubscribe"
	CallTool    = "tools/call"
	ListRoots   = "roots/list"

	GetPrompt    = "prompts/get"
	ReadResource = "resources/read"
	Complete     = "completion/complete"

	ListTools     = "tools/list"
	ListPrompts   = "prompts/list"
	ListResources = "resources/list"
	ListTemplates = "resources/templates/list"

	GetTask    = "tasks/get"
	TaskResult = "tasks/result"
	CancelTask = "tasks/cancel"
	UpdateTask = "tasks/update"
	ListTasks  = "tasks/list"

	Initialized      = "notifications/initialized"
	Cancelled        = "notifications/cancelled"
	Progress         = "notifications/progress"
	LogMessage       = "notifications/message"
	Acknowledged     = "notifications/subscriptions/acknowledged"
	ResourceUpdated  = "notifications/resources/updated"
	RootsChanged     = "notifications/roots/list_changed"
	ToolsChanged     = "notifications/tools/list_changed"
	PromptsChanged   = "notifications/prompts/list_changed"
	ResourcesChanged = "notifications/resources/list_changed"
)

// Paths, for gjson, of the _meta fields in a message's params.
const (
	MetaVersion       = `_meta.io\.modelcontextprotocol/protocolVersion`
	MetaClient        = `_meta.io\.modelcontextprotocol/clientInfo`
	MetaCapabilities  = `_meta.io\.modelcontextprotocol/clientCapabilities`
	MetaSubscription  = `_meta.io\.modelcontextprotocol/subscriptionId`
	MetaRelatedTask   = `_meta.io\.modelcontextprotocol/related-task.taskId`
	MetaProgressToken = `_meta.progressToken`
)

// Levels are the levels of log messages, from the least severe.
var Levels = [...]string{"debug", "info", "notice", "warning", "error", "critical", "alert", "emergency"}

// Severity returns a level's index in Levels, or -1.
func Severity(level string) int { return slices.Index(Levels[:], level) }
