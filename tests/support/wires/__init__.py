"""Servers on loopback that speak each provider's own protocol, and refuse what its documentation says it refuses."""

from support.wires.anthropic import Anthropic
from support.wires.bedrock import Bedrock
from support.wires.compatible import DeepSeek, GeminiAsOpenAI, Groq, Mistral, OpenRouter
from support.wires.gemini import Gemini
from support.wires.ollama import Ollama
from support.wires.openai import Chat, OpenAI, Responses

__all__ = ["HOSTED", "WIRES", "Bedrock", "GeminiAsOpenAI"]

WIRES = [Chat, Responses, Anthropic, Gemini, Mistral, Ollama]  # one of each protocol
HOSTED = [Anthropic, OpenAI, Gemini, DeepSeek, Mistral, Groq, OpenRouter]
