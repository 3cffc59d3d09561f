// Command zaroz is the node agent, the controller and the tools around them.
package main
